import pytest

import addams_env


def test_unknown_game_suggests_the_nearest():
    with pytest.raises(addams_env.AddamsError, match="Did you mean 'family_reunion'"):
        addams_env.env("family_renion")
