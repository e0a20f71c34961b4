package edit

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/filetext"
	"github.com/holdfast/holdfast/protocol/clip"
)

const (
	maxDiffBytes = 4 << 10
	diffContext  = 2
)

// Report is file_edit's result.
type Report struct {
	DryRun  bool     `json:"dryRun,omitempty"`
	Changes []Change `json:"changes"`
	Diff    string   `json:"diff,omitempty"`
}

// Change is one thing that the batch did, or would do.
type Change struct {
	Op   Op     `json:"op"`
	Path string `json:"path"`
	To   string `json:"to,omitempty"`
	// Hash is that of the new contents.
	Hash      string `json:"hash,omitempty"`
	Unchanged bool   `json:"unchanged,omitempty"`
	// Trash is where a deleted file is now, on the machine.
	Trash string `json:"trash,omitempty"`
}

// Report describes the batch.
func (s *Staged) Report(dryRun bool) Report {
	report := Report{DryRun: dryRun}
	for _, step := range s.steps {
		f := step.file
		change := Change{Op: step.op, Path: step.path.String(), Trash: step.trashed}
		if step.op == Move {
			change.To = step.to.String()
		}
		if step == f.write && !dryRun {
			change.Hash = filetext.Hash(f.after)
		}
		if step.op == Replace {
			change.Unchanged = bytes.Equal(f.before, f.after)
			if len(report.Diff) <= maxDiffBytes {
				report.Diff += diff(change.Path, f.before, f.after)
			}
		}
		report.Changes = append(report.Changes, change)
	}
	if len(report.Diff) > maxDiffBytes {
		report.Diff = clip.Head(report.Diff, maxDiffBytes) + "\n[the rest of the diff is not shown]\n"
	}
	return report
}

func diff(path string, before, after []byte) string {
	old, errOld := filetext.Decode(before)
	now, errNow := filetext.Decode(after)
	if errOld != nil || errNow != nil {
		return ""
	}
	// The edits are the library's own, so they are consistent.
	unified, _ := udiff.ToUnified(path, path, old.View, udiff.Lines(old.View, now.View), diffContext)
	return unified
}

func (r Report) String() string {
	var out strings.Builder
	if r.DryRun {
		out.WriteString("Dry run: nothing was changed.\n")
	}
	for _, change := range r.Changes {
		fmt.Fprintf(&out, "%s %s", change.Op, change.Path)
		for _, detail := range [][2]string{{" to ", change.To}, {", hash ", change.Hash}, {", now at ", change.Trash}} {
			if detail[1] != "" {
				out.WriteString(detail[0] + detail[1])
			}
		}
		if change.Unchanged {
			out.WriteString(", the same as before")
		}
		out.WriteByte('\n')
	}
	return out.String() + r.Diff
}
