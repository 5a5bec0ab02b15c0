"""The user's set-up for an agent: their instructions, skills, MCP servers and added folders.

Start at `values`. Each agent declares its `Places`, `reading` turns those into a neutral `Setup`, and the
next agent's `Carrier.take` gives that to one launch. `handoff.setup` decides what goes.
"""
