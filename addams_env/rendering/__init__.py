"""What the games' drawings share. All but `scene` need the render extra."""

import os

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
