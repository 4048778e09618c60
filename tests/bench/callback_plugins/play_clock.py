"""Prints when each play starts, so that a play's time leaves out Ansible's own start."""

import time

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "play_clock"

    def v2_playbook_on_play_start(self, play):
        self._display.display(f"clock {time.monotonic():.6f} {play.get_name()}")
