import unittest

from plugins.plugin_utils import _status

LOST = {"msg": "no ssh"}


def examined(works, *problems):
    found = [{"problem": problem, "remedy": "Fix it."} for problem in problems]
    return {"table": [["NODE", "HOLDER"], ["node", "yes"]], "status": {"vip_works": works, "problems": found}}


class Status(unittest.TestCase):
    def test_a_host_that_was_not_examined_has_a_row_and_a_reason(self):
        lines = [line.rstrip() for line in _status.table({"cp1": LOST, "second": examined(False, "It is down.")})]
        self.assertEqual(lines[:3], ["NODE    HOLDER", "cp1     ?", "second  yes"])
        self.assertRegex(lines[3], "^cp1: .* no ssh$")
        self.assertEqual(lines[4:], ["second: It is down. Fix it."])

    def test_a_lost_host_fails_unless_another_has_seen_the_vip_work(self):
        self.assertFalse(_status.failure("cp1", {"cp1": LOST, "cp2": examined(True)}))
        self.assertTrue(_status.failure("cp1", {"cp1": LOST, "cp2": examined(None)}))

    def test_a_host_fails_for_its_own_problems_only(self):
        results = {"cp1": examined(True), "cp2": examined(True, "It drifts.")}
        self.assertEqual([bool(_status.failure(host, results)) for host in results], [False, True])
