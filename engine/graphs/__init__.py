"""Generated programs: graphs of several catalogue calls, which are judged as one operator."""
