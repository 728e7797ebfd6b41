# SPDX-License-Identifier: GPL-2.0-only
"""make picture: docs/top.svg, from top on a node of fake HCAs, while a job leaks."""
import html
import re
import time

from . import fakehca, jobs, openings, tap
from .network import MGMT
from .product import Agent, load_module
from .shell import write
from .terminal import Terminal

PLANES = """planes:
  oob: {subnets: [192.0.2.224/27]}
  inband: {ports: [mgmt0], subnets: [192.0.2.0/25]}
  storage: {ports: [stor0]}
  compute: {ports: ["mlx5_*"]}
spare: [rail0, rail1]
"""
COLUMNS, ROWS, WIDTH, HEIGHT = 100, 22, 8.4, 18
PAPER, INK = "#1c1e22", "#d8dadd"
COLOURS = {31: "#f2777a", 32: "#99cc99", 33: "#ffcc66", 34: "#6699cc", 35: "#cc99cc", 36: "#66cccc"}


def draw(screen):
    """Each word is placed by its column, so that no font can put the table out of line."""
    shapes, colour, bold, reverse = [], INK, False, False
    for row, line in enumerate(screen.splitlines()):
        column = 1
        for codes, text in re.findall(r"\x1b\[([\d;]*)m|([^\x1b]+)", line):
            for code in map(int, codes.split(";") if codes else []):
                colour = COLOURS.get(code, INK if code in (0, 39) else colour)
                bold, reverse = code == 1 or bold and code > 0, code == 7 or reverse and code > 0
            y = (row + 0.5) * HEIGHT
            if reverse and text:
                shapes.append(f'<rect x="{column * WIDTH:.1f}" y="{y}" '
                              f'width="{len(text) * WIDTH:.1f}" '
                              f'height="{HEIGHT}" fill="{colour}"/>')
            for word in re.finditer(r"\S+( \S+)*", text):
                shapes.append(f'<text x="{(column + word.start()) * WIDTH:.1f}" y="{y + 14}" '
                              f'textLength="{len(word[0]) * WIDTH:.1f}" '
                              f'fill="{PAPER if reverse else colour}"'
                              + ' font-weight="bold"' * bold + f">{html.escape(word[0])}</text>")
            column += len(text)
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" '
                      f'width="{(COLUMNS + 2) * WIDTH:.0f}" '
                      f'height="{(ROWS + 1) * HEIGHT}" font-family="monospace" font-size="14">',
                      f'<rect width="100%" height="100%" fill="{PAPER}"/>', *shapes, "</svg>\n"])


def main():
    fakehca.load()
    rails = [fakehca.add(f"mlx5_{n}") for n in range(4)]
    for rail in rails:
        rail.set(pfc=8)
        rail.rate(rdma_tx_bytes=45e9, rdma_rx_bytes=44e9)
    load_module()
    Agent(planes=PLANES)
    top = Terminal("planestat top", (COLUMNS, ROWS))
    rank = jobs.Rank(jobs.slurm(88177))
    rank.call(jobs.in_background, jobs.send, MGMT.b, 1 << 40, opening=openings.NCCL)
    time.sleep(16)
    top.shows(r"\AFAULT")
    write("/out/top.svg", draw(top.tmux("capture-pane", "-epN")))


try:
    main()
finally:
    tap.leave_scope()
