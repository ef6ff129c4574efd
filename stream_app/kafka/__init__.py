"""The live service: intake, journal and processor on one transactional loop, and the registry of models."""
