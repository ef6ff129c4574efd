"""The worker's options for alerts out and MQTT in. docs/delivery.md describes the settings after each URL."""

from typing import Annotated

from stream_app.options import Settings, option


class DeliverySettings(Settings, frozen=True):
    """Never stored in Kafka, and never printed: it holds secrets."""

    webhook: Annotated[
        tuple[str, ...],
        option(
            "Post alerts to a URL. Settings follow it, and commas part several: "
            "'https://a/hook min-probability=0.8 source=pump-*, https://b/hook name=b types=flood'."
        ),
    ] = ()
    webhook_secret: Annotated[str, option("Sign webhooks with this. Best given as FOREWARN_WEBHOOK_SECRET.")] = ""
    alertmanager: Annotated[
        tuple[str, ...], option("Send alerts to Alertmanager, such as http://host:9093. Settings as for --webhook.")
    ] = ()
    mqtt: Annotated[
        tuple[str, ...], option("Publish alerts under mqtt://host/topic or mqtts://. Settings as for --webhook.")
    ] = ()
    mqtt_alarms: Annotated[tuple[str, ...], option("Take alarms from MQTT, such as mqtt://host/plant/+/alarms.")] = ()
    mqtt_readings: Annotated[tuple[str, ...], option("Take readings from MQTT, likewise.")] = ()

    def __repr__(self) -> str:
        return "DeliverySettings(...)"
