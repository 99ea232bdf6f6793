"""Refuses a Redis user that lacks a right. Redis does not undo a script that fails halfway."""

import re

from redis import ResponseError

from cospace_worker.settings import SetupError
from cospace_worker.store.link import CHANGES, PREFIX, SCRIPT, Link

_ACL_RULES = "~cospace:* ~rq:* &cospace:* +@all -@dangerous +info"
# RQ and the chunks of arrays use these, and the script names its own.
_OTHER_COMMANDS = "EXPIRE HMGET LMOVE LPUSH LREM RPUSH"


def check_rights(link: Link) -> None:
    on_keys = set(re.findall(r"call\('(\w+)', ", SCRIPT) + _OTHER_COMMANDS.split())
    commands = [[name, *_arguments(name)] for name in sorted(on_keys - {"INFO", "PUBLISH"})]
    try:
        link.redis.info("server")
        link.redis.publish(CHANGES, "")
        link.redis.exists(f"rq:{PREFIX}", PREFIX)
        link.redis.pipeline().time().execute()  # type: ignore[attr-defined]
        forbidden = link.call("forbidden", commands=[*commands, ["SUBSCRIBE", CHANGES]])
        cause = forbidden and f"it may not run {', '.join(forbidden)}"
    except ResponseError as error:
        cause = str(error) if re.search("permission|can't access", str(error)) else None
    if cause:
        raise SetupError(
            f"The Redis user lacks a right ({cause}). Grant it with: ACL SETUSER NAME {_ACL_RULES}"
        )


def _arguments(command: str) -> list[str]:
    """Redis checks their number, and every one that stands where a key does."""
    fewest = {
        1: "DEL EXISTS GET HGETALL HLEN HVALS INCR SMEMBERS SRANDMEMBER STRLEN UNLINK ZCARD",
        2: "EXPIRE HEXISTS HGET ZSCORE",
        4: "LMOVE",
    }
    return [PREFIX] * next((n for n, names in fewest.items() if command in names.split()), 3)
