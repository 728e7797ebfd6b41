// SPDX-License-Identifier: GPL-2.0-only
#include <curses.h>
#include <poll.h>
#include <signal.h>
#include <term.h>
/* term.h has a macro for every capability, these two among them. */
#undef lines
#undef tone
#include "views/top_screen.h"

static const int quit_signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
static volatile sig_atomic_t quitting;
static SCREEN *screen;
static attr_t looks[TONES];

static void on_quit(int number)
{
	quitting = true;
}

static void choose_looks(void)
{
	static const short colours[TONES] = { [TONE_FINE] = COLOR_GREEN,
					      [TONE_WARNING] = COLOR_YELLOW,
					      [TONE_FAULT] = COLOR_RED,
					      [TONE_UNKNOWN] = COLOR_MAGENTA };
	const char *no_colour = getenv("NO_COLOR");
	bool coloured = !(no_colour && *no_colour) && has_colors() && start_color() == OK &&
			use_default_colors() == OK;

	looks[TONE_TITLE] = A_REVERSE;
	for (int tone = TONE_FINE; tone < TONES; tone++) {
		looks[tone] = A_BOLD;
		if (coloured && init_pair(tone, colours[tone], -1) == OK)
			looks[tone] |= COLOR_PAIR(tone);
	}
}

static bool can_place_cursor(void)
{
	bool can;
	int found;

	if (!isatty(STDOUT_FILENO) || setupterm(NULL, STDOUT_FILENO, &found) != OK)
		return false;
	can = cursor_address;
	del_curterm(cur_term);
	return can;
}

bool screen_open(void)
{
	screen = can_place_cursor() ? newterm(NULL, stdout, stdin) : NULL;
	if (!screen)
		return false;
	/* Without SA_RESTART, these also end a wait for an agent that does not answer. */
	for (size_t i = 0; i < ARRAY_SIZE(quit_signals); i++)
		sigaction(quit_signals[i], &(struct sigaction){ .sa_handler = on_quit }, NULL);
	cbreak();
	noecho();
	nodelay(stdscr, true);
	curs_set(0);
	typeahead(-1);
	choose_looks();
	return true;
}

void screen_close(void)
{
	endwin();
	delscreen(screen);
}

struct frame screen_frame(void)
{
	return (struct frame){ .width = MAX(COLS, 1), .height = MAX(LINES, 1) };
}

void screen_draw(const struct frame *frame)
{
	erase();
	for (size_t y = 0; y < frame->lines.n; y++) {
		const struct frame_line *line = &frame->lines.at[y];

		attrset(looks[line->tone]);
		if (line->tone == TONE_TITLE)
			mvhline(y, 0, ' ' | looks[TONE_TITLE], COLS);
		mvaddstr(y, 0, line->text);
	}
	refresh();
}

/* Signals are let in only while it sleeps, so none is lost between the checks and the sleep. */
static enum screen_event wait_masked(__u64 due_ms, const sigset_t *sleep_mask)
{
	struct pollfd keys = { .fd = isatty(STDIN_FILENO) ? STDIN_FILENO : -1, .events = POLLIN };

	for (;;) {
		int key = getch();
		__u64 now = now_ms();

		if (quitting || key == 'q' || key == 'Q' || (keys.revents & ~POLLIN))
			return SCREEN_QUIT;
		if (key == KEY_RESIZE)
			return SCREEN_RESIZED;
		if (now >= due_ms)
			return SCREEN_DUE;
		ppoll(&keys, 1,
		      &(struct timespec){ (time_t)((due_ms - now) / 1000),
					  (long)((due_ms - now) % 1000) * 1000000 },
		      sleep_mask);
	}
}

enum screen_event screen_wait(__u64 due_ms)
{
	enum screen_event event;
	sigset_t held, usual;

	sigemptyset(&held);
	sigaddset(&held, SIGWINCH);
	for (size_t i = 0; i < ARRAY_SIZE(quit_signals); i++)
		sigaddset(&held, quit_signals[i]);
	pthread_sigmask(SIG_BLOCK, &held, &usual);
	event = wait_masked(due_ms, &usual);
	pthread_sigmask(SIG_SETMASK, &usual, NULL);
	return event;
}
