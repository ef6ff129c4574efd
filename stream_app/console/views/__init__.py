"""What the API answers and the pages show: functions from a scene and a query to structs."""
