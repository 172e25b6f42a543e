"""Picket's ratio to the better peer in each case that has a target, as a table and a chart."""

from dataclasses import dataclass
from html import escape
from statistics import median

from .table import Table, spread

AT_LEAST = {
    "GET, pipeline 32": 1.9,
    "SET, pipeline 32": 2.3,
    **dict.fromkeys(["GET, unpipelined", "SET, unpipelined"], 1.2),
    **dict.fromkeys(["LPUSH", "ZADD"], 1.5),
    **dict.fromkeys(["INCR", "HSET", "SADD", "XADD", "MGET of 10", "LRANGE of 100"], 1.3),
    **dict.fromkeys(["EVALSHA", "SET of 16 KB", "GET of 16 KB"], 1.1),
    "replicated SET, pipeline 32": 2.0,
    "replicated SET, unpipelined": 1.1,
    "proxied GET, pipeline 32": 2.0,
    "proxied GET, unpipelined": 1.2,
    "GET with io-threads 2, main thread": 1.5,
    "SET through three shards, a second": 0.9,
}
AT_MOST = {
    "p99 of GET at half the top rate": 1.0,
    "16-byte key, 64-byte value": 0.92,
    "the same with a TTL": 0.8,
    "16-byte member of one sorted set": 0.9,
    "hash of 3 short fields": 0.9,
    "the same, of only 200,000": 0.9,
}


@dataclass
class Score:
    case: str
    rounds: dict[str, list[float]]
    """The figure of each round, by the server's title. The one that is judged comes first."""
    form: str
    """How to print a figure."""

    @property
    def less_is_better(self) -> bool:
        return self.case in AT_MOST

    @property
    def target(self) -> float:
        return (AT_LEAST | AT_MOST)[self.case]

    @property
    def better_peer(self) -> str:
        best = min if self.less_is_better else max
        return best(list(self.rounds)[1:], key=lambda title: median(self.rounds[title]))

    def figure(self, title: str) -> str:
        return self.form.format(median(self.rounds[title]))

    @property
    def ratios(self) -> list[float]:
        """To the better peer, in each round."""
        ours, theirs = next(iter(self.rounds.values())), self.rounds[self.better_peer]
        return [one / other for one, other in zip(ours, theirs, strict=True)]

    @property
    def ratio(self) -> float:
        return median(self.ratios)

    @property
    def ratio_text(self) -> str:
        return spread(self.ratios) if len(self.rounds) > 1 else ""

    @property
    def met(self) -> bool:
        return self.ratio <= self.target if self.less_is_better else self.ratio >= self.target


def with_targets(scores: list[Score]) -> list[Score]:
    """Those where more is better come first."""
    judged = [s for s in scores if s.case in AT_LEAST | AT_MOST and len(s.rounds) > 1]
    return sorted(judged, key=lambda score: score.less_is_better)


def summary(scores: list[Score]) -> Table:
    table = Table(
        "Against the better peer. Rates are per second of server CPU time, unless said otherwise.",
        ["Case", "Picket", "Better peer", "Ratio", "Target", "Met"],
    )
    for score in scores:
        table.add(
            score.case,
            score.figure("Picket"),
            f"{score.figure(score.better_peer)} ({score.better_peer})",
            score.ratio_text,
            f"{'at most ' if score.less_is_better else ''}{score.target}x",
            "yes" if score.met else "no",
        )
    return table


def chart(scores: list[Score]) -> str:
    """An SVG with a bar for the median of each ratio, and a line over its range."""
    left, width, row = 250, 400, 22
    unit = width / max(max(*score.ratios, 1) for score in scores)
    shapes, y = [], 8
    for less_is_better, heading in enumerate(
        ["Speed: longer is better", "Latency and memory: shorter is better"]
    ):
        group = [score for score in scores if score.less_is_better == bool(less_is_better)]
        if not group:
            continue
        y += row
        shapes.append(f'<text x="10" y="{y}" font-weight="bold">{heading}</text>')
        parity = f"M{left + unit:.0f} {y + 6}v{len(group) * row + 2}"
        for score in group:
            y += row
            colour = "#2a9d8f" if (score.ratio < 1) == score.less_is_better else "#e9a23b"
            least, most = (left + ratio * unit for ratio in (min(score.ratios), max(score.ratios)))
            shapes += [
                f'<text x="{left - 8}" y="{y}" text-anchor="end">{escape(score.case)}</text>',
                f'<path d="M{left} {y - 5}h{score.ratio * unit:.0f}" stroke="{colour}"'
                ' stroke-width="14"/>',
                f'<path d="M{least:.0f} {y - 5}H{most:.0f}" stroke="#222"/>',
                f'<text x="{left + width + 10}" y="{y}">{score.ratio:.2f}x</text>',
            ]
        shapes.append(f'<path d="{parity}" stroke="#222" stroke-dasharray="2 3"/>')
        y += row // 2
    legend = "Dotted line: the better peer. Thin line: the range. Amber: a loss."
    shapes.append(f'<text x="{left}" y="{y + row}" fill="#555">{legend}</text>')
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + width + 70}"'
            f' height="{y + 2 * row}" font-family="sans-serif" font-size="12">',
            '<rect width="100%" height="100%" fill="white"/>',
            *shapes,
            "</svg>\n",
        ]
    )
