"""The Addams Family Family Reunion Game."""
