"""Plants' own topics, formats and security."""

import base64
import io
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import fastavro
import pytest

from tests.live.harness import free_port, wait_for
from tests.support import self_signed

SCHEMA = {
    "type": "record",
    "name": "Alarm",
    "fields": [
        {"name": "time", "type": {"type": "long", "logicalType": "timestamp-millis"}},
        {"name": "source", "type": ["null", "string"]},
        {"name": "alarm", "type": "string"},
    ],
}


class SchemaRegistry(BaseHTTPRequestHandler):
    """The part of a schema registry's API that readers use."""

    def do_GET(self):
        if not self.server.is_up:
            status, body = 503, {}
        elif self.headers["Authorization"] != "Basic " + base64.b64encode(b"reader:hush-hush").decode():
            status, body = 401, {}
        elif self.path.startswith("/schemas/ids/1"):
            status, body = 200, {"schema": json.dumps(SCHEMA)}
        elif self.path.startswith("/schemas/ids/2"):
            status, body = 200, {"schema": "{}", "schemaType": "JSON"}
        else:
            status, body = 404, {"error_code": 40403, "message": "Schema not found"}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


def test_existing_topics_with_nested_fields_keys_and_any_compression(service, small_model):
    for role in ("north", "south"):
        service.create_topic(service.name(role), 2)
    mapping = "--time-field event.at.ms --source-field @key --alarm-field event.tag --state-field event.active"
    service.worker(
        "--model", small_model, "--alarm-topics", f"{service.name('north')},{service.name('south')}", *mapping.split()
    ).ready()
    codecs = ["gzip", "lz4", "none", "snappy", "zstd"]
    for role, codec in zip(["north", "south"] * 3, codecs, strict=False):
        messages = [
            {"event": {"at": {"ms": 1772370725000}, "tag": "A", "active": on, "note": "x" * 999}}
            for on in (False, True)
        ]
        service.send(*messages, role=role, key=codec.encode(), partition=-1, compression_type=codec)
    predictions = service.wait_for("predictions", len(codecs))
    assert sorted((p["source"], p["issued_at"]) for p in predictions) == [
        (codec, "2026-03-01T13:12:05Z") for codec in codecs
    ]


def test_avro_waits_for_the_schema_registry_rather_than_rejecting(service, small_model):
    def framed(schema_id, payload):
        return b"\0" + schema_id.to_bytes(4) + payload

    fastavro.schemaless_writer(avro := io.BytesIO(), SCHEMA, {"time": 1500, "source": "avro", "alarm": "A"})
    with ThreadingHTTPServer(("127.0.0.1", 0), SchemaRegistry) as server:
        server.is_up = False
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        worker = service.worker(
            "--model", small_model, "--schema-registry", url, FOREWARN_SCHEMA_REGISTRY_LOGIN="reader:hush-hush"
        ).ready()
        as_json = framed(2, b'{"time": 1.5, "source": "json", "alarm": "A"}')
        service.send(framed(9, avro.getvalue()), framed(1, b"\xff"), framed(1, avro.getvalue()), as_json)
        wait_for(lambda: "the schema registry failed" in worker.log)
        server.is_up = True
        predictions, rejects = service.wait_for("predictions", 2), service.wait_for("rejects", 2)
        server.shutdown()
    assert sorted((p["source"], p["issued_at"][17:]) for p in predictions) == [
        (name, "01.500000Z") for name in ("avro", "json")
    ]
    assert sorted(reject["origin"]["offset"] for reject in rejects) == [0, 1]
    assert "hush-hush" not in worker.log


@pytest.fixture
def secured_broker(own_broker, tmp_path):
    """Its second listener wants TLS with a client certificate, then SASL."""
    (certificate, key), port, secured = self_signed(tmp_path), free_port(), free_port()
    (tmp_path / "store.pem").write_text(key.read_text() + certificate.read_text())
    modules, listener = "org.apache.kafka.common.security", "listener.name.sasl_ssl"
    settings = {
        "listeners": f"PLAINTEXT://127.0.0.1:{port},SASL_SSL://127.0.0.1:{secured}",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        f"{listener}.plain.sasl.jaas.config": f'{modules}.plain.PlainLoginModule required user_plant="open-sesame";',
        f"{listener}.scram-sha-512.sasl.jaas.config": f"{modules}.scram.ScramLoginModule required;",
        f"{listener}.ssl.client.auth": "required",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": tmp_path / "store.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificate,
    }
    arguments = [f"--set={name}={value}" for name, value in settings.items()]
    own_broker(*arguments, "--add-scram=SCRAM-SHA-512=[name=plant,password=open-sesame]", port=port).start()
    return f"127.0.0.1:{secured}", {"tls_ca": str(certificate), "tls_cert": str(certificate), "tls_key": str(key)}


def test_sasl_and_tls_serve_both_clients_and_secrets_stay_out_of_sight(secured_broker, make_service, small_model):
    address, tls = secured_broker
    for mechanism in ("PLAIN", "SCRAM-SHA-512"):
        service = make_service(
            address, sasl_mechanism=mechanism, sasl_username="plant", sasl_password="open-sesame", **tls
        )
        Path("plant_app.py").write_text(
            "from stream_app.app import app\n"
            f"@app.agent(app.topic({service.name('predictions')!r}, value_serializer='raw'))\n"
            "async def show(predictions):\n"
            "    async for prediction in predictions:\n"
            "        print('agent saw one', flush=True)\n"
        )
        service.lines("predictions")
        command = [sys.executable, "-m", "faust", "-A", "plant_app", "worker", "-l", "info"]
        worker = service.worker(command=command, FOREWARN_MODEL=str(small_model)).ready()
        service.send({"time": 1, "source": "s", "alarm": "A"})
        wait_for(lambda worker=worker: "agent saw one" in worker.log)
        assert "open-sesame" not in worker.get("/metrics")[1] + service.run("models", "show").stdout + worker.log
        worker.kill()

    refused = (
        make_service(address, sasl_username="plant", sasl_password="wrong-guess", **tls).run("tail", status=2).stderr
    )
    assert "Authentication failed" in refused
    assert "wrong-guess" not in refused
