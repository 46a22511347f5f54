"""`chromagym run`: one episode as a video and a page."""
