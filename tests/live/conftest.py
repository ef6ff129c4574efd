import subprocess

import pytest

from stream_app.files.model_file import save_model
from tests.live.harness import KAFKA, Broker, Service
from tests.support import model_of, require, rule


@pytest.fixture(scope="session")
def kafka_is_installed():
    fetched = subprocess.run([KAFKA, "--fetch"], capture_output=True, text=True)
    require(fetched.returncode != 3, fetched.stderr.strip())
    assert fetched.returncode == 0, fetched.stdout + fetched.stderr


@pytest.fixture(scope="session")
def broker(kafka_is_installed, tmp_path_factory):
    broker = Broker(tmp_path_factory.mktemp("broker"))
    yield broker.start()
    broker.kill()


@pytest.fixture
def own_broker(kafka_is_installed, tmp_path):
    """Makes a broker that the test may stop or set up differently. It is not yet started."""
    brokers = []

    def make(*arguments, **options):
        brokers.append(Broker(tmp_path, *arguments, **options))
        return brokers[-1]

    yield make
    for broker in brokers:
        broker.kill()


@pytest.fixture
def make_service(tmp_path):
    services = []

    def make(address, **connection):
        services.append(Service(address, tmp_path, **connection))
        return services[-1]

    yield make
    for service in services:
        service.close()
        for worker in service.workers:
            print(worker.log[-4000:])  # shown when the test fails


@pytest.fixture
def service(broker, make_service):
    return make_service(broker.address)


@pytest.fixture
def small_model(tmp_path):
    """A in one ten-second window predicts B in the next."""
    save_model(model_of([rule("A", "B")]), tmp_path / "small.fw")
    return tmp_path / "small.fw"
