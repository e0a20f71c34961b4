package doctor

import (
	"context"
	"fmt"
	"strings"

	"github.com/holdfast/holdfast/sessions"
)

// These trials print what Windows's console is known to repaint, pad or break:
// text at the right margin, once the screen has scrolled.

const (
	scrollLines = sessions.DefaultRows + 10
	// markWidth is more than the length of the mark that ends a command.
	markWidth = 30
)

// digits returns n digits in which no part repeats another, so that a lost or
// doubled piece shows.
func digits(n int) string {
	var b strings.Builder
	for i := 0; b.Len() < n; i++ {
		fmt.Fprintf(&b, "%04d", i)
	}
	return b.String()[:n]
}

// printExactly has the shell print text, and end with an exit code of 7.
func (t *tester) printExactly(ctx context.Context, text, what string) error {
	t.want, t.wantCode = text, 7
	if !strings.HasSuffix(text, "\n") {
		t.want += t.addedLineEnd
	}
	view, err := t.run(ctx, fmt.Sprintf(t.print, text)+"; "+t.exit7)
	switch {
	case err != nil:
		return fault{fmt.Sprintf("after %s, %v", what, err), view}
	case view.Output != text && view.Output != t.want:
		return fault{fmt.Sprintf("%s came back changed, with %d characters for %d", what, len(view.Output), len(text)), view}
	case view.ExitCode == nil || *view.ExitCode != 7:
		return fault{fmt.Sprintf("after %s, the exit code was not 7", what), view}
	}
	return nil
}

func (t *tester) longLine(ctx context.Context) error {
	return t.printExactly(ctx, strings.Repeat("scroll\n", scrollLines)+digits(2000)+"\n", "a line of 2,000 characters")
}

// margin puts the right margin at every place in the mark that follows the output.
func (t *tester) margin(ctx context.Context) error {
	if err := t.printExactly(ctx, strings.Repeat("scroll\n", scrollLines), "a screenful of lines"); err != nil {
		return err
	}
	for n := sessions.DefaultCols - markWidth; n <= sessions.DefaultCols+1; n++ {
		if err := t.printExactly(ctx, digits(n), fmt.Sprintf("an unfinished line of %d characters", n)); err != nil {
			return err
		}
	}
	return nil
}

// wideTable prints rows that end near the margin, which the console pads, and
// at it, which look like wrapped lines.
func (t *tester) wideTable(ctx context.Context) error {
	var table strings.Builder
	for row := range scrollLines {
		width := min(sessions.DefaultCols, sessions.DefaultCols-10+row%13)
		fmt.Fprintf(&table, "row %-40d%s\n", row, digits(width-44))
	}
	return t.printExactly(ctx, table.String(), "a table as wide as the terminal")
}

// programs runs two programs by their bare names. On Windows, the shell finds
// neither without PATHEXT, and ssh exits in silence without ProgramData.
func (t *tester) programs(ctx context.Context) error {
	for _, c := range [][2]string{{"whoami", "whoami"}, {"ssh -V", t.sshVersion}} {
		view, err := t.run(ctx, c[1])
		switch {
		case err != nil:
			return err
		case view.ExitCode == nil || *view.ExitCode != 0:
			return fault{"`" + c[0] + "` failed", view}
		case strings.TrimSpace(view.Output) == "":
			return fault{"`" + c[0] + "` printed nothing", view}
		}
	}
	return nil
}
