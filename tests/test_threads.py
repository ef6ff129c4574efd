import threading
import time

from stream_app.threads import in_parallel


def test_results_keep_their_order_when_tasks_grow_long_and_move_to_other_threads():
    def work(number):
        time.sleep(0.01 * (number >= 90))
        return number, threading.current_thread()

    numbers, threads = zip(*in_parallel(work, range(100)), strict=True)
    assert numbers == tuple(range(100))
    assert threads[0] is threading.current_thread() is not threads[-1]
