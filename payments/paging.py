"""Pages of one owner's rows, read from an index on (owner, position) and from no other.

Given `owner = $1 ORDER BY position`, PostgreSQL may walk the whole table in position order, hoping
to meet that owner's rows soon; for a small or dormant owner it never does. Written as a range, the
owner stays in the sort key, and only the right index has that order.
"""


def newest_of(owner: str, value: str, position: str) -> str:
    """A query's last condition, and its order. The arguments are SQL."""
    return f"{owner} BETWEEN {value} AND {value} ORDER BY {owner} DESC, {position} DESC"


def oldest_of(owner: str, value: str, position: str) -> str:
    return f"{owner} BETWEEN {value} AND {value} ORDER BY {owner}, {position}"
