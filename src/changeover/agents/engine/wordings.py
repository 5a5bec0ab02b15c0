"""How providers word their errors. Any agent may be pointed at any provider, so one table serves all.

Each pattern is searched for in an agent's own error, and never in a reply or a tool's output. The names
in the comments say where a wording was seen. `failures.classify` says how the groups rank.
"""


def _any_of(*patterns: str) -> str:
    """Left for `re` to compile at its first use, because most commands meet no error."""
    return f"(?i){'|'.join(patterns)}"


_USED_UP = r"(?:(?:has|have) been |was |is )?(?:reached|exceeded|exhausted|depleted|used up|hit\b)"
_PERIOD = r"(?:daily|weekly|monthly|hourly|session|\d{1,3}[ -]?(?:h|hours?|days?))"
# A "limit", "quota" or "budget" that follows one of these is not an allowance of usage.
_OTHER_THINGS = (
    r"context|window|length|size|output|input|prompt|disk|storage|memory|file|upload|image|page|"
    r"retry|turn|step|iteration|recursion|time|thinking|reasoning|tool|call|device"
)

# Words that only look like a limit. They are taken out before anything else is looked for.
MISLEADING = _any_of(
    r"\bnot (?:your|a|an) [\w -]{0,20}(?:limit|quota)",  # Claude Code
    rf"\b(?:{_OTHER_THINGS})s?[ _-](?:tokens?[ _-])?(?:limit|quota|budget)",
    r"\btoken budget|\bcheck quota|\bfast mode requires usage credits",
    r"https?://[^\s\"']+",
)

# The money has run out, or a cap on it is reached. That holds for every model of the account.
UNPAID = _any_of(
    r"credit.balance.(?:is too low|exhausted)",  # Anthropic, OpenAI
    r"insufficient.(?:\w{1,20}.)?(?:balance|credits?|funds)",  # DeepSeek, MiniMax, Moonshot, OpenRouter, Z.ai
    r"(?:balance|credits?).(?:is.|are.)?(?:insufficient|not.enough)",
    rf"(?:balance|credits?)(?:.limit)?[ _](?:are )?{_USED_UP}",  # xAI, Google
    r"(?:out of|not enough|\bno|no remaining|all available|requires more|have any) (?:\w{1,20} )?credits",
    r"(?:depleted|used up|exhausted) (?:all )?your [\w ]{0,30}credits",  # Hugging Face
    r"(?:hit|reached|exceed(?:ed|s)?|over|at) [\w '’-]{0,40}spend(?:ing)?.(?:limit|cap)",  # Google, xAI
    rf"spend(?:ing)?.(?:limit|cap).{_USED_UP}|blocked.spending.limit",
    r"reached your specified [\w ]{0,30}limits?",  # an Anthropic key or workspace
    r"billing.hard.limit|hard.billing.limit|key limit exceeded",  # OpenAI, LiteLLM, OpenRouter
    r"requires usage credits|extra usage is required|draw from your extra usage",  # Anthropic
    rf"budget.?(?:limit.?)?{_USED_UP}|ExceededBudget|\bover budget",  # LiteLLM, Alibaba, OpenCode
    r"Arrearage|account is in good standing|overdue.(?:balance|payment)|BillOverdue",  # Alibaba, Volcengine
    r"(?:plan|package|subscription) (?:has )?expired",  # Z.ai
    r"[余餘][额額](?:不足|已?用[完尽])|欠[费費]|套餐已(?:到期|过期|失效)|残高(?:が)?不足|잔액이? 부족",
    r"недостаточно средств|saldo insuficiente|(?:solde|crédits?) insuffisants?|unzureichendes guthaben",
)

# An allowance for a day or longer is spent, however short a wait the same error goes on to ask for.
LONG_TERM = _any_of(
    r"(?:tokens?|requests?|models|messages)[ _-]?per[ _-]?(?:day|week|month)",  # Bedrock, Groq, OpenRouter
    r"""quotaId[\\":\s]+[\w-]{0,100}(?:PerDay|Daily)|\blimit: ?0(?!\d|\.\d)""",  # Google
    r"exhausted your daily quota",
    r"(?:hour|week|month|free) allocated quota exceeded",  # Alibaba
    r"FreeTierOnly|free tier [\w ]{0,20}exhausted",
    r"free.usage.(?:exhausted|exceeded)|FreeUsageLimit",  # xAI, OpenCode
)

# A limit on pace, which clears by itself. It outranks `SPENT`, whose words such errors often borrow.
SHORT_TERM = _any_of(
    r"per[ _-]?(?:min|sec)|\b[rt]p[ms]\b|\bqps\b|concurren|in.flight|rate limited\W+wait",
    r"per_base_model",  # Vertex counts these by the minute
    r"usage allocated quota|increase your quota limit|Throttling\.\w+",  # Alibaba
    r"并发|並發|频率|頻率|每分钟",
)

# An allowance is spent, unless the error also shows that it is one of the short term.
SPENT = _any_of(
    # Anthropic, OpenAI, Cursor, Kimi, Ollama, xAI
    r"(?:hit|reached|exceeded) (?:usage )?your (?:(?!rate\b)[\w.'’-]+ ){0,4}(?:limit|cap)",
    rf"(?:hit|reached|exceeded|exhausted|used up) (?:[\w'’()-]+ ){{0,5}}"
    rf"(?:usage|{_PERIOD}) (?:\w{{1,20}} ){{0,2}}limit",
    rf"(?:usage|plan|subscription|billing|{_PERIOD}).?"
    rf"(?:(?!rate\b)[a-z]{{1,20}}[ _])?(?:limit|cap)s?.?{_USED_UP}",
    r"(?<!rate )\blimit reached\W{1,5}resets\b",  # Claude Code 2.0
    r"\bout of (?:extra |free )?(?:usage|quota|\w{1,20} messages)|\busage exceeded",
    rf"(?:quota|allowance).?(?:limit )?{_USED_UP}|insufficient.(?:user.)?quota",  # Copilot, Antigravity
    r"(?:reached|exceeded|exhausted|used up|used all|\bno) (?:[\w'’-]+ ){0,5}(?:quota|allowance)",
    r"exhausted your capacity|payment.required",
    r"(?:使用|用量|消费|调用|每日|每周|每月|利用)[^。，,]{0,6}(?:上限|限额)|[额額]度[^。，,]{0,4}(?:不足|用[完尽盡]|耗尽|超)",
    r"配[额額][^。，,]{0,4}(?:不足|用[完尽盡]|耗尽|超)|超出[^。，,]{0,6}(?:配额|额度)",
    r"(?:사용량?|일일|월간) ?한도",
    r"квота (?:исчерпана|превышена)|лимит (?:использования )?исчерпан|исчерпан \w* ?лимит|превышена квота",
    r"(?:cuota|cota) (?:agotada|excedida|esgotada)|l[ií]mite de uso|quota (?:dépassé|épuisé)",
    r"limite d.utilisation|nutzungslimit|kontingent (?:ist )?(?:aufgebraucht|erschöpft|überschritten)",
)

# The provider turned the request away for its pace, and did not say that an allowance is spent.
THROTTLED = _any_of(
    r"rate.?limit|too.many.(?:requests|tokens)|throttl|limiting requests",
    r"resource has been exhausted|quota will reset",
)

# The provider is overloaded or broken, or cannot be reached.
OUTAGE = _any_of(
    r"overloaded|at capacity|no capacity|high (?:demand|load|traffic)|server (?:is )?busy|负载|繁忙",
    r"internal.server.error|server.error|bad gateway|(?:service|temporarily).?unavailable",
    r"timed? ?out|connection (?:error|refused|reset|closed|failed|lost)|(?:unable|failed) to connect",
    r"cannot connect|can.t reach|network error|fetch failed|error sending request|socket (?:hang up|conn)",
    r"stream (?:disconnected|closed)|\bE(?:CONN[A-Z]+|NOTFOUND|AI_AGAIN|(?:HOST|NET)UNREACH)\b",
)

# The request itself is at fault, so sending it again is no use. Some of these read like an outage.
BAD_REQUEST = _any_of(
    r"context.(?:window|length)|too (?:long|large)|max_output_tokens|maximum prompt length|content.filter"
)
