from addams_agents.cli import main

main(prog_name="addams")
