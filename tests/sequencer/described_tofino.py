"""Stands in for the SDE's `bfrt_grpc.client`. It stores entries and moves no packet.

It refuses every table, action, field and value that the compiler's description does not allow.
"""

from types import SimpleNamespace

WIDTHS = {"bool": 1, "uint8": 8, "uint16": 16, "uint32": 32, "uint64": 64}

# The replication engine's tables are the chip's own, so no compiler describes them.
FIXED_TABLES = {
    "$pre.mgid": (
        {"$MGID": 16},
        {"$MULTICAST_NODE_ID": 32, "$MULTICAST_NODE_L1_XID_VALID": 1, "$MULTICAST_NODE_L1_XID": 16},
    ),
    "$pre.node": (
        {"$MULTICAST_NODE_ID": 32},
        {"$MULTICAST_RID": 16, "$MULTICAST_LAG_ID": 8, "$DEV_PORT": 32},
    ),
}


def widths(fields):
    return {
        each["name"]: each["type"].get("width") or WIDTHS[each["type"]["type"]] for each in fields
    }


def checked(fields, allowed):
    values = dict(fields)
    assert values.keys() == allowed.keys()
    for name, value in values.items():
        for number in value if isinstance(value, list) else [value]:
            assert 0 <= number < 2 ** allowed[name], name
    return values


class Table:
    def __init__(self, key_widths, actions, cells=0):
        self.key_widths = key_widths
        self.actions = actions
        zeros = dict.fromkeys(actions.get(None, ()), 0) | {"action_name": None}
        self.rows = {(index,): zeros for index in range(cells)}

    @classmethod
    def described(cls, table):
        assert all(field["match_type"] == "Exact" for field in table["key"])
        if table["table_type"] == "Counter":
            data = widths(field["singleton"] for field in table["data"])
            return cls(widths(table["key"]), {None: data}, table["size"])
        usable = [each for each in table["action_specs"] if each["action_scope"] != "DefaultOnly"]
        return cls(widths(table["key"]), {each["name"]: widths(each["data"]) for each in usable})

    def make_key(self, fields):
        values = checked(fields, self.key_widths)
        return tuple(values[name] for name in self.key_widths)

    def make_data(self, fields, action):
        return checked(fields, self.actions[action]) | {"action_name": action}

    def entry_add(self, target, keys, data, p4_name):
        assert self.rows.keys().isdisjoint(keys)
        self.rows.update(zip(keys, data, strict=True))

    def entry_mod(self, target, keys, data, p4_name):
        assert self.rows.keys() >= set(keys)
        self.rows.update(zip(keys, data, strict=True))

    def entry_del(self, target, keys, p4_name):
        for key in keys:
            del self.rows[key]

    def entry_get(self, target, keys, flags, p4_name):
        for key in keys or list(self.rows):
            data = self.rows[key] | {"is_default_entry": False}
            named = {name: {"value": it} for name, it in zip(self.key_widths, key, strict=True)}
            yield SimpleNamespace(to_dict=data.copy), SimpleNamespace(to_dict=named.copy)


class DescribedTofino:
    BfruntimeRpcException = ConnectionError
    Target = SimpleNamespace

    def __init__(self, description):
        self.described = {table["name"]: table for table in description["tables"]}
        self.reboot()

    def reboot(self):
        self.tables = {name: Table(key, {None: data}) for name, (key, data) in FIXED_TABLES.items()}

    def table_get(self, name):
        if name not in self.tables:
            self.tables[name] = Table.described(self.described[f"pipe.{name}"])
        return self.tables[name]

    def ClientInterface(self, address, client_id, device_id, perform_subscribe):
        channel = SimpleNamespace(close=lambda: None)
        return SimpleNamespace(bfrt_info_get=lambda program: self, channel=channel)

    def KeyTuple(self, name, value):
        return name, value

    def DataTuple(self, name, val=None, int_arr_val=None, bool_arr_val=None):
        [value] = [each for each in (val, int_arr_val, bool_arr_val) if each is not None]
        return name, value
