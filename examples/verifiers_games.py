"""The games as a plugin for `verifiers`. A task is one seed, and its reward is the game's result.

Run as a script, it serves a small model on this machine, and lets it play. The first run downloads
the model. To use verifiers' own commands with your own server, see docs/language_models.md.
"""

import os

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # read once, when transformers is loaded

import asyncio
import itertools
from collections.abc import Iterator
from typing import Any

import openai
import verifiers.v1 as vf
from aiohttp import test_utils, web

import addams_agents
import addams_env

__all__ = ["Deals", "GameEnv", "OneReply"]  # where verifiers looks for a plugin's classes

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REPLY_START = "I choose move number "  # a model this small rambles unless its reply is begun
GAMES = {"five": {}, "card_game_pickup": {"max_cycles": 4}, "family_reunion": {"max_cycles": 6}}
DEALS, ROLLOUTS = 2, 2


class Deal(vf.TaskData):
    seed: int


class DealTask(vf.Task[Deal, vf.State, vf.TaskConfig]):
    pass


class Deals(vf.Taskset[DealTask, vf.TasksetConfig]):
    INFINITE = True

    def load(self) -> Iterator[DealTask]:
        return (DealTask(Deal(seed=seed), self.config.task) for seed in itertools.count())


class OneReply(vf.Harness[vf.HarnessConfig]):
    """Asks the model once. Verifiers' own `null` harness would install a program to do so."""

    EXECUTES_CODE = NEEDS_CONTAINER = False

    async def launch(
        self,
        ctx: Any,
        trace: Any,
        runtime: Any,
        endpoint: str,
        secret: str,
        mcp_urls: Any,
        data: Any,
    ) -> vf.ProgramResult:
        async with openai.AsyncOpenAI(base_url=endpoint, api_key=secret) as client:
            message: Any = {"role": "user", "content": data.prompt}
            await client.chat.completions.create(model=ctx.model, messages=[message])
        return vf.ProgramResult(exit_code=0, stdout="", stderr="")


class GameConfig(vf.EnvConfig):
    # Left alone, verifiers would run the player on its makers' servers.
    player: vf.AgentConfig = vf.AgentConfig(runtime=vf.SubprocessConfig())
    game: str = "five"
    options: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies it)
    opponent: str = "random"
    short: bool = False


class GameEnv(vf.Env[GameConfig]):
    """Each prompt stands alone, so each move is a trace of its own, with the game's reward."""

    async def start(self) -> None:
        self.game = addams_env.game(self.config.game, **self.config.options)
        self.opponent = addams_agents.load_policy(self.config.opponent, self.game)

    async def run(self, task: DealTask, agents: Any) -> None:
        env = addams_env.text_env(self.game, opponents=self.opponent, short=self.config.short)
        prompt, _ = env.reset(seed=task.data.seed)
        traces, is_over = [], False
        while not is_over:
            trace = await agents.player.run(task.with_data(prompt=prompt))
            if not trace.ok:  # the server failed, which is no move of the model's
                return
            prompt, reward, terminated, truncated, info = env.step(trace.last_reply)
            trace.record_metric("is_valid", info["is_valid"])
            traces.append(trace)
            is_over = terminated or truncated
        for trace in traces:
            trace.record_reward("result", reward)


def model_server() -> test_utils.TestServer:
    """A small stand-in for vLLM, or any other server with OpenAI's interface, on 127.0.0.1."""
    import transformers

    transformers.set_seed(0)
    generate = transformers.pipeline("text-generation", MODEL, dtype="float32")

    async def complete(request: web.Request) -> web.Response:
        chat = [*(await request.json())["messages"], {"role": "assistant", "content": REPLY_START}]
        whole = generate(chat, max_new_tokens=1, do_sample=True)[0]["generated_text"][-1]["content"]
        reply = {"role": "assistant", "content": whole.removeprefix(REPLY_START)}
        choices = [{"index": 0, "message": reply, "finish_reason": "stop"}]
        about = {"id": "local", "object": "chat.completion", "created": 0, "model": MODEL}
        return web.json_response({**about, "choices": choices})

    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    return test_utils.TestServer(app)


async def play(game: str, context: vf.ModelContext) -> None:
    settings = {"game": game, "options": GAMES[game], "short": True}
    config = vf.resolve_env_config({"taskset": {"id": "verifiers_games"}, **settings})
    env = vf.load_environment(config)
    async with env.serving():
        for task in env.taskset.take(DEALS):
            episodes = [await env.run_episode(task, context) for _ in range(ROLLOUTS)]
            traces = [trace for episode in episodes for trace in episode.traces]
            if not all(episode.ok for episode in episodes):
                raise SystemExit(str([each.errors for each in (*episodes, *traces)]))
            invalid = sum(not trace.metrics["is_valid"] for trace in traces)
            rewards = [episode.traces[-1].reward for episode in episodes]
            answers = f"{invalid} invalid answers of {len(traces)}"
            print(f"{game}, seed {task.data.seed}: rewards {rewards}, {answers}")


async def main() -> None:
    async with model_server() as server:
        client = vf.EvalClientConfig(base_url=str(server.make_url("/v1")), api_key_var="NO_KEY")
        for game in GAMES:
            await play(game, vf.ModelContext(MODEL, client))


if __name__ == "__main__":
    asyncio.run(main())
