"""Runs one agent at a time, and carries out what the policy decides. Read it in this order:

start            sets a run up and clears it away; `opening` chooses its first model
loop             launches one agent after another; `welcome` tells the user why the work moved
leg              follows one agent until it ends or the work leaves it, and performs the switch
monitor          takes in what that agent writes, and asks the policy
waiting          shows a wait for a reset or the end of an outage; `attention` calls the user
run_store        keeps the run, its task and the held prompt on disk
machine          all that those need from the outside world, as protocols that tests simulate
local_machine    the real machine; `preloading` keeps it working through an upgrade
carriers         copies or writes the session that the next agent resumes
chain_check      finds out early whether the other models could start
agent_process    a real agent, helped by `session_finder`, `headless_output`, `plain_output` and `arrival`
ending           ends an agent and its jobs; `reaper` does so if the supervisor is killed
reports          what a headless run prints
change_recorder  notes which files change in each leg, for `history`

Other commands use the rest:

manual_switch    `switch`, sent to a live run
continuing       `run --continue`, and an agent's own flags that go on with a session
pickup           `pickup`, and `switch` with no run; `takeover` keeps a second agent off the task
stranded         the tasks that `pickup` offers
recovery         what a killed run left behind
hosted_sessions  `tend`, for an agent that moves its own sessions between models
"""
