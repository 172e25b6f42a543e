"""Picket's ratio to the better peer in each case that has a target, as a table and a chart."""

from dataclasses import dataclass
from html import escape

from .table import Table

AT_LEAST = {
    "GET, pipeline 32": 1.9,
    "SET, pipeline 32": 2.0,
    "GET, unpipelined": 1.1,
    "SET, unpipelined": 1.0,
    **dict.fromkeys(["INCR", "HSET", "LPUSH", "SADD", "ZADD", "XADD"], 1.3),
    **dict.fromkeys(["MGET of 10", "LRANGE of 100", "EVALSHA"], 1.3),
    "SET of 16 KB": 1.0,
    "GET of 16 KB": 1.0,
    "replicated SET, pipeline 32": 1.5,
    "replicated SET, unpipelined": 1.0,
    "proxied GET, pipeline 32": 2.0,
    "proxied GET, unpipelined": 1.1,
}
AT_MOST = {
    "p99 of GET at half the top rate": 1.0,
    "16-byte key, 64-byte value": 0.92,
    "the same with a TTL": 0.8,
    "16-byte member of one sorted set": 0.9,
    "hash of 3 short fields": 0.9,
}


@dataclass
class Score:
    case: str
    figures: dict[str, float]
    """By the server's title, Picket's first."""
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
        return best(list(self.figures)[1:], key=self.figures.__getitem__)

    @property
    def ratio(self) -> float:
        return self.figures["Picket"] / self.figures[self.better_peer]

    @property
    def met(self) -> bool:
        return self.ratio <= self.target if self.less_is_better else self.ratio >= self.target


def with_targets(scores: list[Score]) -> list[Score]:
    """Those where more is better come first."""
    judged = [s for s in scores if s.case in AT_LEAST | AT_MOST and len(s.figures) > 1]
    return sorted(judged, key=lambda score: score.less_is_better)


def summary(scores: list[Score]) -> Table:
    table = Table(
        "Against the better peer. Rates are per second of server CPU time.",
        ["Case", "Picket", "Better peer", "Ratio", "Target", "Met"],
    )
    for score in scores:
        table.add(
            score.case,
            score.form.format(score.figures["Picket"]),
            f"{score.form.format(score.figures[score.better_peer])} ({score.better_peer})",
            f"{score.ratio:.2f}x",
            f"{'at most ' if score.less_is_better else ''}{score.target}x",
            "yes" if score.met else "no",
        )
    return table


def chart(scores: list[Score]) -> str:
    """An SVG with a bar for each ratio and a tick at its target."""
    left, width, row = 250, 400, 22
    unit = width / max(max(score.ratio, score.target, 1) for score in scores)
    shapes, y = [], 8
    for less_is_better, heading in enumerate(
        ["Operations per CPU second: longer is better", "Latency and memory: shorter is better"]
    ):
        group = [score for score in scores if score.less_is_better == bool(less_is_better)]
        if not group:
            continue
        y += row
        shapes.append(f'<text x="10" y="{y}" font-weight="bold">{heading}</text>')
        parity = f"M{left + unit:.0f} {y + 6}v{len(group) * row + 2}"
        for score in group:
            y += row
            colour = "#2a9d8f" if score.met else "#e9a23b"
            shapes += [
                f'<text x="{left - 8}" y="{y}" text-anchor="end">{escape(score.case)}</text>',
                f'<path d="M{left} {y - 5}h{score.ratio * unit:.0f}" stroke="{colour}"'
                ' stroke-width="14"/>',
                f'<path d="M{left + score.target * unit:.0f} {y - 14}v18" stroke="#222"'
                ' stroke-width="2"/>',
                f'<text x="{left + width + 10}" y="{y}">{score.ratio:.2f}x</text>',
            ]
        shapes.append(f'<path d="{parity}" stroke="#222" stroke-dasharray="2 3"/>')
        y += row // 2
    legend = "Dotted line: the better peer. Tick: the target. Amber: target missed."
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
