// SPDX-License-Identifier: GPL-2.0-only
/* A document as one HTML page, which loads nothing and runs nothing. */
#include "views/document.h"

static const char style[] =
	"body{font:14px/1.45 system-ui,sans-serif;color:#1c2330;background:#fff;max-width:1280px;"
	"margin:32px auto;padding:0 24px;print-color-adjust:exact;-webkit-print-color-adjust:exact}\n"
	"h1{font-size:26px;margin:0 0 16px;overflow-wrap:anywhere}\n"
	"h2{font-size:18px;margin:32px 0 10px;padding-bottom:4px;border-bottom:2px solid #d5dae2}\n"
	"h3{font-size:14px;margin:0 0 6px}h2,h3{break-after:avoid}p{margin:8px 0;color:#4a5465}\n"
	".wide{overflow-x:auto;margin:10px 0}table{border-collapse:collapse;width:100%;font-size:13px}\n"
	"th,td{text-align:left;vertical-align:top;padding:5px 8px;border-bottom:1px solid #e1e5eb}\n"
	"th{background:#f1f3f7;font-weight:600}tr,.card,svg,dl{break-inside:avoid}\n"
	"dl{display:grid;grid-template-columns:10.5em 1fr;gap:3px 16px;margin:10px 0}\n"
	"dt{color:#5b6577}dd{margin:0}dd,h3,p,.long{overflow-wrap:anywhere}\n"
	".card{border:1px solid #d5dae2;border-left-width:4px;border-radius:4px;padding:10px 14px 2px;"
	"margin:10px 0}\n"
	".code{font:12px/1.55 ui-monospace,monospace}.faint{color:#6f7889}.short{white-space:nowrap}\n"
	".good,.doubt,.bad{font-weight:600;padding:1px 8px;border-radius:10px}\n"
	".good{background:#dcf3e1;color:#14602b}.doubt{background:#fdf0cf;color:#745200}"
	".bad{background:#fbdfdd;color:#9c1c13}\n"
	"svg{display:block;width:100%;max-width:960px;font-size:13px}svg text{fill:#1c2330}"
	"svg .name{font-weight:600}svg .note{fill:#4a5465;font-size:12px}\n"
	"@page{size:landscape;margin:12mm}\n"
	"@media print{body{margin:0;padding:0;max-width:none;font-size:11px}table{font-size:10px}"
	".code{font-size:9px}th,td{padding:3px 5px}.wide{overflow:visible}svg{max-height:165mm;"
	"max-width:720px}h2{margin-top:18px}}\n";

/* Up to this many bytes stay on one line; a longer run without a space may break anywhere. */
#define SHORT_TEXT 26
#define LONG_WORD 40

static void put_part(const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (strchr("<>&\"'", text[i]))
			printf("&#%d;", text[i]);
		else
			putchar(text[i]);
}

static void put_element(const char *tag, const char *text)
{
	printf("<%s>", tag);
	put_part(text, strlen(text));
	printf("</%s>\n", tag);
}

static void begin(const char *title)
{
	puts("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
	     "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	     "<meta http-equiv=\"Content-Security-Policy\" "
	     "content=\"default-src 'none'; style-src 'unsafe-inline'\">");
	put_element("title", title);
	printf("<style>\n%s</style>\n</head>\n<body>\n", style);
	put_element("h1", title);
}

static void heading(const char *text)
{
	put_element("h2", text);
}

static void paragraph(const char *text)
{
	put_element("p", text);
}

static bool has_long_word(const char *text, size_t length)
{
	size_t run = 0;

	for (size_t i = 0; i < length && run <= LONG_WORD; i++)
		run = text[i] == ' ' ? 0 : run + 1;
	return run > LONG_WORD;
}

static void put_cell(const char *tag, const struct cell *cell)
{
	static const char *const classes[] = { "", "code ", "good ", "doubt ", "bad ", "faint " };

	printf("<%s>", tag);
	for (const char *at = cell->text; *at; at += *at == '\n') {
		size_t length = strcspn(at, "\n");

		printf("%s<span class=\"%s%s\">", at > cell->text ? "<br>" : "",
		       classes[cell->tone],
		       length <= SHORT_TEXT	 ? "short" :
		       has_long_word(at, length) ? "long" :
						   "");
		put_part(at, length);
		fputs("</span>", stdout);
		at += length;
	}
	printf("</%s>", tag);
}

static void put_table(const struct grid *grid)
{
	fputs("<div class=\"wide\"><table>\n<thead><tr>", stdout);
	for (size_t column = 0; column < grid->columns; column++)
		if (grid_shows(grid, column))
			put_element("th", grid_cell(grid, 0, column)->title);
	puts("</tr></thead>\n<tbody>");
	for (size_t row = 0; row < grid->rows; row++) {
		fputs("<tr>", stdout);
		for (size_t column = 0; column < grid->columns; column++)
			if (grid_shows(grid, column))
				put_cell("td", grid_cell(grid, row, column));
		puts("</tr>");
	}
	puts("</tbody></table></div>");
}

static void put_fields(const struct grid *grid, size_t row)
{
	bool card = grid->layout == LAYOUT_CARDS;

	if (card) {
		fputs("<div class=\"card\">", stdout);
		put_element("h3", grid_cell(grid, row, 0)->text);
	}
	puts("<dl>");
	for (size_t column = card; column < grid->columns; column++) {
		const struct cell *cell = grid_cell(grid, row, column);

		if (!*cell->text)
			continue;
		put_element("dt", cell->title);
		put_cell("dd", cell);
	}
	puts(card ? "</dl></div>" : "</dl>");
}

/* The diagram has a band for each plane: the plane, its ports, and their switches. In pixels: */
enum { WIDTH = 960, ROW = 32, BOX = 26, GAP = 12, LEAST_BAND = 52, TOP = 22, PAD = 10 };
enum { PLANE_WIDTH = 210, PORT_X = 245, PORT_WIDTH = 430, PEER_X = 710, PEER_WIDTH = 248 };

/* SVG does not wrap text, so what would not fit in @columns is cut. The tables have all of it. */
static void put_label(int x, int y, const char *class, const char *text, size_t columns)
{
	size_t length = 0;

	for (; text[length] && (columns || (text[length] & 0xc0) == 0x80); length++)
		columns -= (text[length] & 0xc0) != 0x80;
	printf("<text x=\"%d\" y=\"%d\" class=\"%s\"%s>", x, y, class,
	       x == PORT_X + PORT_WIDTH - PAD ? " text-anchor=\"end\"" : "");
	put_part(text, length);
	printf("%s</text>\n", text[length] ? "…" : "");
}

static void put_box(int x, int y, int width, int height, const char *fill, const char *stroke)
{
	printf("<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"5\" fill=\"%s\" stroke=\"%s\"/>\n",
	       x, y, width, height, fill, stroke);
}

static void put_wire(int from, int to, int y, const char *stroke, bool down)
{
	printf("<path d=\"M%d %dH%d\" stroke=\"%s\" stroke-width=\"2\"%s/>\n", from, y, to, stroke,
	       down ? " stroke-dasharray=\"4 4\"" : "");
}

static int count_ports(const diagram *rows, const struct diagram_row *plane)
{
	int n = 0;

	while (plane + n + 1 < rows->at + rows->n && !plane[n + 1].is_plane)
		n++;
	return n;
}

static int band_height(int ports)
{
	return MAX(ports * ROW - (ROW - BOX), LEAST_BAND);
}

static void put_band(const struct diagram_row *plane, int ports, int top)
{
	static const char *const colours[PS_ROLES][2] = {
		[PS_ROLE_NONE] = { "#f6f7f9", "#98a1b0" },
		[PS_ROLE_OOB] = { "#f0ebfa", "#7a5cc0" },
		[PS_ROLE_INBAND] = { "#e5effc", "#3572c6" },
		[PS_ROLE_STORAGE] = { "#fdf2de", "#c07f10" },
		[PS_ROLE_COMPUTE] = { "#e2f4ea", "#2a8a56" },
		[PS_ROLE_EXTERNAL] = { "#e1f3f5", "#22858f" },
	};
	const char *fill = colours[plane->role][0], *stroke = colours[plane->role][1];
	int height = band_height(ports), middle = top + height / 2;

	put_box(1, top, PLANE_WIDTH, height, fill, stroke);
	put_label(PAD, middle + (*plane->note ? -3 : 5), "name", plane->name, 22);
	put_label(PAD, middle + 14, "note", plane->note, 28);
	for (int i = 0; i < ports; i++) {
		const struct diagram_row *port = &plane[i + 1];
		const char *wire = port->down && plane->role ? "#c4281c" : stroke;
		int y = middle - (ports - 1) * ROW / 2 + i * ROW;

		put_wire(PLANE_WIDTH + 1, PORT_X, y, wire, port->down);
		put_box(PORT_X, y - BOX / 2, PORT_WIDTH, BOX, "#fff", wire);
		put_label(PORT_X + PAD, y + 4, "name", port->name, 26);
		put_label(PORT_X + PORT_WIDTH - PAD, y + 4, "note", port->note, 28);
		if (!*port->peer)
			continue;
		put_wire(PORT_X + PORT_WIDTH, PEER_X, y, wire, port->down);
		put_box(PEER_X, y - BOX / 2, PEER_WIDTH, BOX, fill, stroke);
		put_label(PEER_X + PAD, y + 4, "note", port->peer, 34);
	}
}

static void put_diagram(const diagram *rows)
{
	bool peers = false;
	int y = TOP;

	vec_for_each(row, rows) {
		y += row->is_plane ? band_height(count_ports(rows, row)) + GAP : 0;
		peers |= *row->peer;
	}
	printf("<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"The planes, their ports and switches\">\n",
	       WIDTH, y);
	put_label(PAD, TOP - 8, "note", "Plane", 9);
	put_label(PORT_X + PAD, TOP - 8, "note", "Port", 9);
	put_label(PEER_X + PAD, TOP - 8, "note", peers ? "Switch" : "", 9);
	y = TOP;
	vec_for_each(row, rows) {
		if (!row->is_plane)
			continue;
		put_band(row, count_ports(rows, row), y);
		y += band_height(count_ports(rows, row)) + GAP;
	}
	puts("</svg>");
}

static void end(void)
{
	puts("</body>\n</html>");
}

const struct document_format html_format = { begin,	 heading,     paragraph, put_table,
					     put_fields, put_diagram, end };
