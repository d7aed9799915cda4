from tests.cli.conftest import in_empty_folder, iris, pump_json, tennis  # noqa: F401
