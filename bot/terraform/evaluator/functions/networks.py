"""Functions of CIDR prefixes."""

import re
from ipaddress import IPv4Network, IPv6Network, ip_network

from bot.terraform.evaluator.functions.function import STRINGS, Function, UnsureError, of_text, whole
from bot.terraform.evaluator.values import NUMBER, STRING, EvaluationError

_Network = IPv4Network | IPv6Network


def _network(prefix: str) -> _Network:
    if not re.fullmatch(r"[0-9a-fA-F:.]+/[0-9]+", prefix):
        raise EvaluationError("a string is not a CIDR prefix")
    if re.search(r"(?<![0-9a-fA-F])0[0-9]+\.|\.0[0-9]|:0[0-9a-fA-F]{4}", prefix):
        raise UnsureError("an address has leading zeros")
    try:
        network = ip_network(prefix, strict=False)
    except ValueError:
        raise EvaluationError("a string is not a CIDR prefix") from None
    if network.version == 6 and int(network.network_address) < 2**48:
        raise UnsureError("an IPv6 address may stand for one of IPv4")
    return network


def _subnet(network: _Network, offset: int, length: int) -> str:
    return f"{network.network_address + offset}/{length}"


def _cidrhost(prefix: str, number: object) -> str:
    network = _network(prefix)
    if not isinstance(number, int) or not -network.num_addresses <= number < network.num_addresses:
        raise EvaluationError("the prefix has no host of that number")
    return str(network[number])


def _cidrnetmask(prefix: str) -> str:
    if (network := _network(prefix)).version != 4:
        raise EvaluationError("only IPv4 has a netmask")
    return str(network.netmask)


def _cidrsubnet(prefix: str, bits: object, number: object) -> str:
    network, more = _network(prefix), whole(bits)
    if isinstance(number, int) and (more < 0 or number < 0 or more > 62):
        raise UnsureError("Terraform does not check these numbers")
    length = network.prefixlen + more
    if not isinstance(number, int) or length > network.max_prefixlen or number >> more:
        raise EvaluationError("the prefix has no subnet of that size and number")
    return _subnet(network, number << (network.max_prefixlen - length), length)


def _cidrsubnets(prefix: str, *bits: object) -> list[str]:
    network, offset, found = _network(prefix), 0, []
    if not int(network.network_address):
        raise UnsureError("Terraform counts from the address before the first")
    for more in map(whole, bits):
        length = network.prefixlen + more
        if not 1 <= more <= 32 or length > network.max_prefixlen:
            raise EvaluationError("the prefix has no subnet of that size")
        size = 1 << (network.max_prefixlen - length)
        offset += -offset % size
        if offset + size > network.num_addresses:
            raise EvaluationError("the prefix has no room for all the subnets")
        found.append(_subnet(network, offset, length))
        offset += size
    return found


FUNCTIONS = {
    "cidrhost": Function(_cidrhost, (STRING, NUMBER), returns=STRING, is_set=True),
    "cidrnetmask": of_text(_cidrnetmask, is_set=True),
    "cidrsubnet": Function(_cidrsubnet, (STRING, NUMBER, NUMBER), returns=STRING, is_set=True),
    "cidrsubnets": Function(_cidrsubnets, (STRING,), NUMBER, STRINGS),
}
