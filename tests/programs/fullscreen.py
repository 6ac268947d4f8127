"""Draws on the alternate screen, and only when something changes, so a redraw must be tendle's."""

import curses


def main(window: curses.window) -> None:
    curses.curs_set(0)
    ups = 0
    while True:
        rows, columns = window.getmaxyx()
        window.erase()
        window.addstr(0, 0, f"{rows} by {columns}", curses.A_REVERSE)
        window.addstr(rows - 1, 0, f"{ups} up")
        key = window.getch()
        if key == ord("q"):
            return
        ups += key == curses.KEY_UP


curses.wrapper(main)
