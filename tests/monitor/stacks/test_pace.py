"""The rule for the rate of sampling."""

from itttrace.monitor.stacks import pace
from itttrace.monitor.stacks.pace import OPENING_HZ, SATURATED_HZ, USUAL_HZ, Pace

STEP_NS = 250_000_000
OPENING_S = pace.OPENING_NS / 1e9


class Machine:
    """Of two cores."""

    def __init__(self, fixed_hz=None):
        self.pace = Pace(fixed_hz, cores=2)
        self.now_ns = 0
        self.cpu_ns = {}

    def rate_after(self, seconds, *busy_cores, held_up=False):
        """Each of `busy_cores` is a process."""
        for _ in range(round(seconds * 1e9 / STEP_NS)):
            self.now_ns += STEP_NS
            for pid, cores in enumerate(busy_cores):
                self.cpu_ns[pid] = self.cpu_ns.get(pid, 0) + round(cores * STEP_NS)
            self.pace.observe(self.now_ns, dict(self.cpu_ns), held_up)
        return self.pace.rate_hz(len(busy_cores))


def test_the_rate_falls_once_the_run_has_enough_samples():
    machine = Machine()
    assert machine.rate_after(OPENING_S - 1, 1) == OPENING_HZ
    assert machine.rate_after(2, 1) == USUAL_HZ


def test_it_falls_at_once_for_a_process_on_every_core_and_rises_slowly():
    machine = Machine()
    assert machine.rate_after(1, 1.9) == SATURATED_HZ
    assert machine.rate_after(1, 1) == SATURATED_HZ
    assert machine.rate_after(2, 1) == OPENING_HZ


def test_workers_that_fill_the_cores_together_first_get_their_samples():
    machine = Machine()
    assert machine.rate_after(OPENING_S - 1, 1, 1) == OPENING_HZ
    assert machine.rate_after(3, 1, 1) == SATURATED_HZ


def test_a_stopped_program_is_not_taken_for_an_idle_one():
    machine = Machine()
    machine.rate_after(1, 1.9)
    assert machine.rate_after(60, 0, held_up=True) == SATURATED_HZ


def test_more_processes_than_cores_share_the_samples():
    assert Machine().rate_after(1, 0, 0, 0, 0) == OPENING_HZ // 2


def test_a_given_rate_never_changes():
    assert Machine(fixed_hz=33).rate_after(OPENING_S + 5, 2, 0, 0) == 33


def test_costly_samples_are_taken_more_rarely():
    opening = Pace(None, cores=2)
    assert opening.rate_hz(1, sample_cost_ns=1e5) == OPENING_HZ
    assert opening.rate_hz(1, sample_cost_ns=5e6) == pace.OPENING_SHARE * 200
    assert opening.rate_hz(1, sample_cost_ns=1e9) == SATURATED_HZ
