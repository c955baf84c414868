"""Random expressions, most of them well typed. A capital in angle brackets stands for an expression of that sort."""

import json
import random
import re

_HOLE = re.compile(r"<([A-Z]+)>")
LEAF = re.compile("«(.*?)»", re.DOTALL)


def _quoted(*texts):
    return [json.dumps(text, ensure_ascii=False).replace("${", "$${").replace("%{", "%%{") for text in texts]


def _forms(text):
    return [form.strip() for line in text.strip().splitlines() for form in line.split(" ¦ ")]


# fmt: off
_LEAVES = {
    "S": _quoted(
        "", "a", "b", "ab", "a-b_c d", "A.b", " x ", "1", "007", "1.50", "true", "a,b,,c", "a/b/", "/", "../a//b.c",
        "x\ny\r\n", "é<&>", "ß", "日本", "e\u0301", "q\u0301", 'q"\\', "\t\x01", "aXbX", "-3", "1e2", "0",
    ),
    "N": ["0", "1", "2", "3", "-1", "10", "255", "0.1", "0.2", "1.5", "-2.5", "2.675", "1e3", "1234567", "0.00001",
          "9007199254740993", "0.12345678901234567890123"],
    "I": ["0", "1", "2", "3", "-1", "-2", "5"],
    "B": ["true", "false"],
    "K": _quoted("a", "b", "c"),
    "L": ["[]", '["a"]', '["b", "a", "b"]', 'tolist(["", "c", "10", "9"])', "tolist([])", '["a", null]'],
    "D": ["[]", "[1, 2]", "tolist([3, 1, 10])", "[0.5]"],
    "Z": ["toset([])", 'toset(["b", "a"])', "toset([10, 9])", 'toset(["a"])'],
    "M": ["{}", '{ a = "x" }', 'tomap({ b = "y", a = "" })', "{ a = 1, c = null }", "tomap({ a = 1 })", "tomap({})"],
    "R": ["[]", '[{ a = "x", b = [1] }, { a = "y", b = [2, 3] }]', 'tolist([{ a = "x", b = [1] }])',
          'toset([{ a = 10, b = [1] }, { a = 9, b = [2] }])', 'slice(tolist([{ a = "x", b = [1] }]), 0, 0)'],
    "A": ["null", "tostring(null)"],
    "P": _quoted("a", "[a-z]+", "(a)(b)?", "(?P<x>[a-z])", "^", "b*", r"\d+", r"\W", "(", "(?i)x", "(.)-(.)", "$"),
    "F": _quoted("%s", "%d", "%v", "%q", "%t", "%5s|", "%-5s|", "%.1s", "%03d", "%+d", "%x", "%X", "%b", "%o", "%f",
                 "%.2f", "%8.1f", "%e", "%g", "%#v", "%5v", "%%%s", "%[1]s%[1]v", "%", "%z", "a", "%05s", "%.3d", "%E"),
    "C": _quoted("10.0.0.0/16", "10.1.2.3/24", "192.168.0.0/30", "0.0.0.0/0", "fd00:fd12:3456:7890::/56", "10.0.0.0"),
    "T": _quoted("2020-02-28T23:04:05Z", "2021-12-31T00:00:00+01:30", "2020-02-30T00:00:00Z", "2020-01-01"),
    "J": _quoted('{"a": [1, 2.50, null]}', "null", "[1e2, true]", '"\\u00e9"', "{", "", "1 2", '{"a":1,"a":2}'),
    "Y": _quoted(
        "a: 1\nb: [x, 'y', 1.50]\n", "- yes\n- No\n- ~\n- n\n- '1'\n- 1.2.3\n", "---\na:\n  b: |\n    c\n", "a: 010",
        "a: &x {b: 1}\nc: *x", "a: 2020-01-01", "on: 1", "a: [", "", "a: 1e3", "a:",
        "a: 1:30", "1: -2", "a: 10.0.0.0/8",
    ),
    "W": ["local.plain", "local.loop", "local.lone", "local.stripped"],
}
# fmt: on
TEMPLATES = {
    "plain": "a ${x} $${y} %{ if x == 1 }b%{ else }c%{ endif }",
    "loop": "%{ for k, v in x ~}\n  ${k}=${v}\n%{ endfor ~}\n",
    "lone": "${x}",
    "stripped": " a \n ${~ x ~} \n b ",
}
_FORMS = {
    "S": _forms(r"""
        "a${<S>}-${<N>}" ¦ "${<B>}${<A>}" ¦ " a ${~ <S> ~} b " ¦ "%{ if <B> }a%{ else } ${<N>}%{ endif }"
        "%{ if <B> ~} ${<A>} %{~ endif }" ¦ "%{ for v in <L> }${v},%{ endfor }" ¦ tostring(<A>)
        "%{ for k, v in <M> ~} ${k}%{ if <B> }=${v}%{ endif } %{ endfor } " ¦ templatestring(<W>, { x = <A> })
        format(<F>, <A>) ¦ format(<F>, <N>) ¦ format(<F>, <S>) ¦ format("%s-%v", <S>, <A>) ¦ format("%s%s", <L>...)
        join(<S>, <L>) ¦ join("-", <Z>, <D>) ¦ lower(<S>) ¦ upper(<S>) ¦ title(<S>) ¦ strrev(<S>) ¦ chomp(<S>)
        trim(<S>, <S>) ¦ trimspace(<S>) ¦ trimprefix(<S>, <S>) ¦ trimsuffix(<S>, <S>) ¦ indent(<I>, <S>)
        substr(<S>, <I>, <I>) ¦ replace(<S>, <S>, <S>) ¦ replace(<S>, "/${<P>}/", "[$1$${x}$0a$$]")
        basename(<S>) ¦ dirname(<S>) ¦ jsonencode(<A>) ¦ yamlencode(<K>) ¦ urlencode(<S>) ¦ base64encode(<S>)
        base64decode(<S>) ¦ base64decode(base64encode(<S>)) ¦ md5(<S>) ¦ sha1(<S>) ¦ sha256(<S>) ¦ sha512(<S>)
        base64sha256(<S>) ¦ base64sha512(<S>) ¦ uuidv5("dns", <S>) ¦ textencodebase64(<S>, "UTF-16LE")
        textdecodebase64(base64encode(<S>), "UTF-8") ¦ cidrhost(<C>, <N>) ¦ cidrnetmask(<C>)
        cidrsubnet(<C>, <I>, <I>) ¦ timeadd(<T>, "-1.5h10s") ¦ formatdate("EEE, DD MMM YY hh:mm:ss ZZZ", <T>)
        formatdate("YYYY-M-D'T'H''aa Z EEEE MMMM ZZZZZ", <T>) ¦ coalesce(<S>, <S>) ¦ element(<L>, <I>) ¦ <L>[<I>]
        lookup(<M>, <K>, <S>) ¦ <M>[<K>] ¦ <M>.a ¦ <R>.*.a[0] ¦ <R>.0.a ¦ nonsensitive(sensitive(<S>))
    """),
    "N": _forms("""
        (<N> + <N>) ¦ (<N> - <N> * <N>) ¦ (<N> / <N>) ¦ (<N> % <N>) ¦ (-<N>) ¦ (<N> / 3 * 3) ¦ (<N> - <N> - <N>)
        abs(<N>) ¦ ceil(<N>) ¦ floor(<N>) ¦ signum(<N>) ¦ pow(<I>, <I>) ¦ log(<I>, 2) ¦ max(<N>, <N>) ¦ min(<D>...)
        sum(<D>) ¦ parseint(<S>, 16) ¦ length(<A>) ¦ index(<L>, <S>) ¦ tonumber(<S>) ¦ timecmp(<T>, <T>)
    """),
    "B": _forms("""
        (<B> && <B>) ¦ (<B> || <B> && <B>) ¦ (!<B>) ¦ (<N> < <N>) ¦ (<N> >= <N> == <B>) ¦ (<A> == <A>) ¦ (<S> != <S>)
        (<L> == <L>) ¦ (<M> == <M>) ¦ (<Z> == <Z>) ¦ (<A> == null) ¦ (<N> == <N>) ¦ ([<A>] == [null]) ¦ can(<A>)
        (<M>.b == "y" || <B>) ¦ (<B> && <L>[1] == "a") ¦ contains(<L>, <A>) ¦ contains(<Z>, <S>) ¦ tobool(<S>)
        alltrue([<B>, <B>]) ¦ anytrue([<B>, <B>]) ¦ startswith(<S>, <S>) ¦ endswith(<S>, <S>) ¦ strcontains(<S>, <S>)
    """),
    "L": _forms("""
        [<S>, <S>] ¦ tolist([<S>, <A>]) ¦ tolist(<Z>) ¦ split(<S>, <S>) ¦ concat(<L>, <L>) ¦ concat(<L>, <D>)
        compact(<L>) ¦ distinct(<L>) ¦ sort(<L>) ¦ reverse(<L>) ¦ slice(<L>, <I>, <I>) ¦ flatten([<A>, [<L>]])
        keys(<M>) ¦ values(<M>) ¦ coalescelist(<L>, <L>) ¦ formatlist("%s:%v", <L>, <A>) ¦ regexall(<P>, <S>)
        [for v in <L> : upper(v) if v != <S>] ¦ [for k, v in <M> : "${k}${v}"] ¦ [for k, v in <Z> : k] ¦ <S>[*]
        [for v in <R> : v.b[1] if <B>] ¦ <R>[*].a ¦ <R>.*.a ¦ <A>[*] ¦ matchkeys(<L>, <L>, <L>)
        cidrsubnets(<C>, <I>, 4, 2)
    """),
    "D": _forms("""
        [<N>, <N>] ¦ range(<I>) ¦ range(<I>, <I>) ¦ range(<I>, <I>, <N>) ¦ [for i, v in <L> : i] ¦ <R>[*].b[0]
        <R>.*.b[0] ¦ <R>.*.b.0 ¦ flatten(<R>[*].b[*]) ¦ distinct(<D>)
    """),
    "Z": _forms("""
        toset(<L>) ¦ toset([<S>, <S>]) ¦ toset(<D>) ¦ setunion(<Z>, <L>) ¦ setintersection(<Z>, <Z>)
        setsubtract(<L>, <Z>)
    """),
    "M": _forms("""
        { a = <S>, (<K>) = <A> } ¦ tomap({ a = <A>, b = <A> }) ¦ tomap(<M>) ¦ merge(<M>, <M>) ¦ merge(<M>, null)
        merge([<M>, <M>]...) ¦ zipmap(<L>, <L>) ¦ { for v in <L> : v => <N> } ¦ { for v in <L> : v => v... }
        { for k, v in <M> : upper(k) => v if <B> } ¦ transpose({ a = <L>, b = <L> })
    """),
    "R": _forms(r"""
        [{ a = <S>, b = <D> }] ¦ concat(<R>, <R>) ¦ tolist(<R>) ¦ toset([{ a = <A>, b = <D> }, { a = <S>, b = <D> }])
        csvdecode("a,b\n${<S>},2\n")
    """),
    "A": _forms("""
        <S> ¦ <S> ¦ <N> ¦ <B> ¦ <L> ¦ <L> ¦ <D> ¦ <Z> ¦ <M> ¦ <M> ¦ <R> ¦ (<B> ? <A> : <A>) ¦ [<A>, <A>] ¦ one(<L>)
        coalesce(<A>, <A>) ¦ regex(<P>, <S>) ¦ jsondecode(<J>) ¦ jsondecode(jsonencode(<A>)) ¦ yamldecode(<Y>)
        setproduct(<L>, <D>) ¦ setproduct(<Z>, <L>) ¦ chunklist(<L>, <I>) ¦ lookup(<M>, <K>) ¦ lookup(<M>, <K>, <A>)
    """),
}
_ATTRIBUTES = ("a", "b", "c")
_DEFAULTS = {"string": '"d"', "number": '"4"', "bool": "true", "any": "1"}


def function_names():
    return {name for forms in _FORMS.values() for form in forms for name in re.findall(r"(\w+)\(", form)}


def unmarked(expression):
    return LEAF.sub(r"\1", expression)


def expressions(seed, count):
    """Each leaf stands between « and ». Every form comes first once, since some are seldom drawn."""
    draw = random.Random(seed)
    forms = [form for forms in _FORMS.values() for form in forms]
    found = [_filled(draw, forms[at % len(forms)], draw.choice((0, 0, 1, 2))) for at in range(count)]
    return [_in_heredoc(draw, one) if at % 25 == 24 else one for at, one in enumerate(found)]


def _filled(draw, form, depth):
    return _HOLE.sub(lambda hole: _expression(draw, hole[1], depth), form)


def _expression(draw, sort, depth):
    if sort != "W" and draw.random() < 0.03:
        sort = "A"
    if sort == "A" and depth == 0 and draw.random() < 0.85:
        sort = draw.choice("SSNBLDZMR")
    if depth == 0 or sort not in _FORMS or draw.random() < 0.2:
        leaf = draw.choice(_LEAVES[sort])
        return leaf if sort == "W" else f"(«{leaf}»)"
    general = [f"(<B> ? <{sort}> : <{sort}>)", f"try(<{sort}>, <{sort}>)", f"(<B> ? <{sort}> : null)"]
    return f"({_filled(draw, draw.choice(general if draw.random() < 0.25 else _FORMS[sort]), depth - 1)})"


def _in_heredoc(draw, expression):
    def marker(text):
        return f"%{{{draw.choice(('', '~'))} {text} {draw.choice(('', '~'))}}}"

    value = f"${{jsonencode({expression})}}"
    lines = ["a", marker("for v in [1, 2]"), marker("if v == 1"), value, marker("else"), "", "b ${v}"]
    lines += [marker("endif"), marker("endfor"), "c"]
    return f"<<{draw.choice(('', '-'))}E\n" + "".join(f"{' ' * draw.choice((2, 2, 4))}{one}\n" for one in lines) + "E\n"


def conversions(seed, count):
    """Types with `optional`, each with a value that fits it."""
    draw = random.Random(seed)
    return [(type, value()) for type, value in (_typed(draw, 3) for _ in range(count))]


def _typed(draw, depth, *, allows_any=True):
    kind = draw.choice(["object", "object", "list", "set", "map", "tuple", "simple"]) if depth else "simple"
    if kind == "simple":
        name = draw.choice(list(_DEFAULTS)[: 4 if allows_any else 3])
        choices = {"string": ['"x"', "1.50", "true"], "number": ["2", '"10"'], "bool": ["false", '"true"']}
        return name, lambda: draw.choice([*choices.get(name, ['"x"', "[1]", "{ z = 1 }"]), "null"])
    inner = [_typed(draw, depth - 1, allows_any=allows_any and kind in ("object", "tuple")) for _ in _ATTRIBUTES]
    if kind == "object":
        return _typed_object(draw, inner)
    if kind == "tuple":
        return f"tuple([{inner[0][0]}, {inner[1][0]}])", lambda: f"[{inner[0][1]()}, {inner[1][1]()}]"
    element, value = inner[0]
    if kind == "map":
        return f"map({element})", lambda: "{" + ", ".join(f"{k} = {value()}" for k in "xy"[: draw.randrange(3)]) + "}"
    return f"{kind}({element})", lambda: f"[{', '.join(value() for _ in range(draw.randrange(4)))}]"


def _typed_object(draw, inner):
    optional = {name for name in _ATTRIBUTES if draw.random() < 0.7}

    def declared(name, type, value):
        default = f", {_DEFAULTS.get(type) or value()}" if draw.random() < 0.6 else ""
        return f"{name} = optional({type}{default})" if name in optional else f"{name} = {type}"

    def value():
        given = [(name, one[1]()) for name, one in zip(_ATTRIBUTES, inner, strict=True)]
        kept = [f"{name} = {text}" for name, text in given if name not in optional or draw.random() < 0.5]
        return "null" if draw.random() < 0.1 else "{" + ", ".join(kept + ["extra = 1"] * draw.randrange(2)) + "}"

    return f"object({{{', '.join(declared(name, *one) for name, one in zip(_ATTRIBUTES, inner, strict=True))}}})", value
