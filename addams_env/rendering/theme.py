"""The frame's proportions and colours."""

from pygame import Rect

FRAME = Rect(0, 0, 1152, 720)  # multiples of 16, which video encoders want
STAGE = Rect(0, 0, 800, 720)  # the board or the card table
SIDEBAR = Rect(806, 14, 332, 692)
GAP = 6

INK = "#0d0a14"
NIGHT = "#171222"
PANEL = "#221a31"
EDGE = "#3f3356"
ASH = "#988eae"
BONE = "#f3ebd8"
GOLD = "#e2bd68"
BRASS = "#8a6f3a"
BLOOD = "#b8283f"
SEAT_COLOURS = ("#f0706a", "#5cb8f0", "#f2c14e", "#6fd08c", "#c596f5", "#f59ac6")
