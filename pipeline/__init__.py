"""The runtime: messages, sockets, the stage loop and the supervisor. No radar maths."""
