"""The tasks: how an action is read, what is seen, what is paid and when it ends."""
