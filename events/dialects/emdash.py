"""emdash's recordings: a header, and a record for each callback. Its updates need no conversion."""

from .dialect import Fields, prompt, prompt_answer, rebuilt


def messages_in(record: Fields) -> list[Fields]:
    session, kind = record.get("sessionId"), record.get("kind")
    if session is None:
        return []
    if "initialConfigOptions" in record:
        opened = {"sessionId": session, "configOptions": record["initialConfigOptions"]}
        return rebuilt("session/new", {"cwd": record.get("cwd")}, opened)
    if kind == "prompt" and "content" in record:
        return [prompt(session, record["content"])]
    if kind == "prompt_result":
        result = {key: value for key, value in record.items() if key not in ("kind", "sessionId")}
        return [prompt_answer(session, result=result)]
    if kind == "permission_request" and isinstance(record.get("request"), dict):
        return rebuilt("session/request_permission", {"sessionId": session, **record["request"]})
    if kind == "config_option_set":
        params = {"sessionId": session, "configId": record.get("configId"), "value": record.get("value")}
        return rebuilt(
            "session/set_config_option", params, {"configOptions": record.get("responseConfigOptions")}
        )
    if kind == "mode_set":
        return rebuilt("session/set_mode", {"sessionId": session, "modeId": record.get("modeId")}, {})
    return []
