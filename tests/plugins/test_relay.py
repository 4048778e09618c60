import unittest

from plugins.plugin_utils import _relay


class Relay(unittest.TestCase):
    def test_a_maintenance_begins_on_the_holder_and_names_the_hosts_that_failed(self):
        begun = _relay.begin_maintenance(
            "vacate", {"cp1": {"run": 1}, "cp2": {"run": 2, "next_hosts": ["cp2"]}, "cp3": {"error": "no ssh"}}
        )
        self.assertEqual(begun["next_hosts"], ["cp2", "cp1"])
        self.assertEqual(begun["opening"], {"workflow": "vacate", "parts": [1, 2], "unreached": {"cp3": "no ssh"}})

    def test_after_a_lost_call_the_next_host_gets_the_same_state(self):
        first = _relay.after_lost_call({"run": "state", "next_hosts": ["cp2", "cp1"]}, "timeout")
        self.assertEqual((first["run"], first["next_hosts"], first["lost"]), ("state", ["cp1"], {"cp2": "timeout"}))
        last = _relay.after_lost_call(first, "refused")
        self.assertEqual((last["next_hosts"], last["msg"]), ([], "cp1 could not be called: refused"))

    def test_maintenance_goes_on_only_after_a_run_that_has_ended_well(self):
        for last, best_effort, fails in [
            ({"run": {}, "ended": True}, False, False),
            ({"run": {}, "ended": True, "failure": "no standby"}, True, True),
            ({"run": {}}, True, True),
            ({"lost": {"cp1": "timeout"}}, False, True),
            ({"lost": {"cp1": "timeout"}}, True, False),
        ]:
            with self.subTest(last=last, best_effort=best_effort):
                self.assertEqual("failed" in _relay.maintenance_report(last, best_effort), fails)
