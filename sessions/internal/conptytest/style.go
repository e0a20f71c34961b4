package conptytest

import (
	"strconv"
	"strings"
)

// style is a cell's look. The colours are parameters of SGR, empty by default.
type style struct {
	foreground, background string
	flags                  uint16 // bit n is SGR n, from bold (1) to crossed out (9)
}

// visibleOnSpaces has the flags that show on a space: underline, reverse and
// crossed out.
const visibleOnSpaces = 1<<4 | 1<<7 | 1<<9

// apply follows the parameters of an SGR sequence.
func (s *style) apply(params []int) {
	for i := 0; i < len(params); i++ {
		n := params[i]
		color := strconv.Itoa(n)
		if (n == 38 || n == 48) && i+2 < len(params) {
			more := 2
			if params[i+1] == 2 {
				more = min(4, len(params)-i-1)
			}
			for range more {
				i++
				color += ";" + strconv.Itoa(params[i])
			}
		}
		switch {
		case n == 0:
			*s = style{}
		case n <= 9:
			s.flags |= 1 << n
		case n == 22:
			s.flags &^= 1<<1 | 1<<2
		case n > 22 && n <= 29:
			s.flags &^= 1 << (n - 20)
		case n == 39:
			s.foreground = ""
		case n == 49:
			s.background = ""
		case n/10 == 3 || n/10 == 9:
			s.foreground = color
		case n/10 == 4 || n/10 == 10:
			s.background = color
		}
	}
}

// sameOnSpaces reports whether a space looks the same in both styles.
func (s style) sameOnSpaces(other style) bool {
	return s.background == other.background && (s.flags|other.flags)&visibleOnSpaces == 0
}

// changeTo returns the sequences that turn s into want, one for each difference.
func (s style) changeTo(want style) string {
	var b strings.Builder
	set := func(params string) { b.WriteString("\x1b[" + params + "m") }
	if want.foreground+want.background == "" && s.foreground+s.background != "" {
		set("")
		s = style{}
	}
	color := func(have, want, reset string) {
		if want != have && want == "" {
			set(reset)
		} else if want != have {
			set(want)
		}
	}
	color(s.foreground, want.foreground, "39")
	color(s.background, want.background, "49")
	if s.flags&^want.flags&(1<<1|1<<2) != 0 {
		set("22")
		s.flags &^= 1<<1 | 1<<2
	}
	for n := 1; n <= 9; n++ {
		switch bit := uint16(1) << n; {
		case want.flags&^s.flags&bit != 0:
			set(strconv.Itoa(n))
		case s.flags&^want.flags&bit != 0:
			set(strconv.Itoa(n + 20))
		}
	}
	return b.String()
}
