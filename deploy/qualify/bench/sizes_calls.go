package main

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

// lockEntry is 100 bytes of a lock file, most of whose lines are in every entry.
const lockEntry = "  \"pkg%d\": {\n    \"license\": \"Apache-2.0 OR MIT OR BSD-3-Clause OR Unlicense\",\n    \"dev\": true\n  },\n"

var sizedCalls = []sizedCall{
	{"`file_read`, 20 ranges of 1 and 10 MB", "`sha256sum`", func(t *trial) (step, step) {
		t.write("lock", repeated(10*t.n, lockEntry))
		ranges := each(20, func(i int) rig.Args {
			return rig.Args{"path": "lock", "startLine": 1 + 2*i*t.n, "endLine": 2 + 2*i*t.n}
		})
		return t.tool("file_read", rig.Args{"files": ranges}, `"pkg0"`), t.program("sha256sum", "lock")
	}},
	{"`file_read`, a folder of 1,000 and 10,000 files", "`ls -l`", func(t *trial) (step, step) {
		t.fill(t.n, "f%s")
		return t.tool("file_read", rig.Args{"files": []rig.Args{{"path": "/files"}}}, fmt.Sprint("of ", t.n)), t.program("ls", "-l")
	}},
	{"`file_search` by name, 1,000 and 10,000 files", "`find`", func(t *trial) (step, step) {
		t.fill(t.n, "d%.2s/f%[1]s")
		return t.tool("file_search", rig.Args{"glob": "f0"}, "/f0\n"), t.program("find", "-name", "f0")
	}},
	{"`file_search`, one line of 1 and 10 MB", "ripgrep", func(t *trial) (step, step) {
		t.write("min.js", strings.ReplaceAll(repeated(10*t.n, lockEntry), "\n", " ")+"needle42")
		return t.tool("file_search", rig.Args{"pattern": `needle\d+`}, "needle42"), t.program(need.Program(t, "rg"), "-o", `needle\d+`, ".")
	}},
	{"`file_edit`, a new file of 0.1 and 1 MB", "`cp` and `sync`", func(t *trial) (step, step) {
		content := repeated(t.n, lockEntry)
		t.write("old", content)
		create := t.tool("file_edit", rig.Args{"edits": []rig.Args{{"op": "create", "path": "new", "content": content}}}, "hash")
		return after(func() { _ = os.Remove(filepath.Join(t.dir, "new")) }, create), t.program("sh", "-c", "cp old copy && sync copy")
	}},
	{"`file_edit`, 100 and 1,000 unnumbered hunks in 1 and 10 MB", "`sed -i`", func(t *trial) (step, step) {
		content := repeated(10*t.n, lockEntry)
		patch := "*** Begin Patch\n*** Update File: lock\n@@ \"pkg0\"\n-    \"dev\": true\n"
		for i := 100; i < 10*t.n; i += 100 {
			patch += fmt.Sprintf("@@ \"pkg%d\"\n-    \"dev\": true\n+    \"dev\": false\n", i)
		}
		apply := t.tool("file_edit", rig.Args{"patch": patch + "*** End Patch\n"}, "hash")
		return after(func() { t.write("lock", content) }, apply), t.program("sed", "-i", "s/false/true/", "lock")
	}},
	{"`file_edit`, a replacement in each of 50 and 500 files", "`sed -i`, not synced", func(t *trial) (step, step) {
		return t.batch("hash", func(path string) rig.Args { return rig.Args{"path": path, "old": "text", "new": "word"} }), t.program("sh", "-c", "sed -i s/word/text/ a/b/*")
	}},
	{"`file_edit`, moving as many", "", func(t *trial) (step, step) {
		return t.batch(" to ", func(path string) rig.Args { return rig.Args{"op": "move", "path": path, "to": path + ".moved"} }), nil
	}},
	{"`file_edit`, deleting as many", "", func(t *trial) (step, step) {
		return t.batch("now at", func(path string) rig.Args { return rig.Args{"op": "delete", "path": path} }), nil
	}},
	{"`file_transfer`, fetching 10 and 100 MB", "", func(t *trial) (step, step) {
		t.write("big", strings.Repeat("0123456789", 1000*t.n))
		through := t.startRemote(rig.StartRelay(t), rig.Args{"roots": []rig.Args{{"name": "files", "path": t.dir}}, "fileLinks": true})
		url := rig.Decode[struct{ URL string }](t, through.Effect("file_transfer", rig.Args{"path": "big"})).URL
		return func() time.Duration {
			return timed(func() { rig.Must(t, fetch(http.DefaultClient, url, 10_000*int64(t.n))) })
		}, nil
	}},
	{"`project_status`, 1,000 and 10,000 new files", "`git status`", func(t *trial) (step, step) {
		git := need.Program(t, "git")
		t.fill(t.n, "d%.2s/f%[1]s")
		t.program(git, "init", "-q")()
		return t.tool("project_status", rig.Args{}, "?? d0/"), t.program(git, "status", "--porcelain", "-uall")
	}},
	{"`system_status`, 50 and 500 ports", "", func(t *trial) (step, step) {
		var last string
		for range max(t.n/20, 1) {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			rig.Must(t, err)
			t.Cleanup(func() { _ = listener.Close() })
			last = listener.Addr().String()
		}
		t.serve(rig.Args{"systemStatus": true})
		return t.tool("system_status", rig.Args{"sections": []string{"ports"}}, last), nil
	}},
	{"A job with 0.6 and 6 MB of coloured output", "a plain `run`", func(t *trial) (step, step) {
		return t.flood(rig.Args{"job": "tests"}), t.flood(rig.Args{})
	}},
	{"That output, recorded", "a plain `run`", func(t *trial) (step, step) {
		t.serve(rig.Args{"defaultProfile": "plain", "profiles": rig.Args{"plain": rig.Args{"command": "bash"}, "kept": rig.Args{"command": "bash", "record": true}}})
		return t.flood(rig.Args{"profile": "kept"}), t.flood(rig.Args{})
	}},
	{"That output, in a session that holds a password", "a plain `run`", func(t *trial) (step, step) {
		t.tool("terminal_run", rig.Args{"name": "s", "command": "read -rsp 'Password: '", "waitMs": 40000}, "secret")()
		t.tool("terminal_input", rig.Args{"sessionId": "s", "data": "tr0ub4dor&3\n", "waitMs": 40000}, "idle")()
		return t.flood(rig.Args{"name": "s"}), t.flood(rig.Args{})
	}},
	{"`read` with `grep`, of that job", "`grep`", func(t *trial) (step, step) {
		t.flood(rig.Args{"job": "tests"})()
		return t.tool("terminal_read", rig.Args{"sessionId": "job:tests", "grep": "case 7 "}, "case 7 "), t.program("grep", "case 7 ", "log")
	}},
	{"`read` of the screen after that output", "", func(t *trial) (step, step) {
		t.flood(rig.Args{"name": "s"})()
		return t.tool("terminal_read", rig.Args{"sessionId": "s", "format": "screen"}, "passed"), nil
	}},
	{"`list`, 3 and 30 sessions with a job each", "", func(t *trial) (step, step) {
		for i := range max(3*t.n/1000, 1) {
			t.tool("terminal_run", rig.Args{"name": fmt.Sprint("s", i), "job": fmt.Sprint("j", i), "command": "echo hi"}, "hi")()
		}
		return t.tool("terminal_list", rig.Args{}, "j0"), nil
	}},
	{"`integration_call`, an image of 0.3 and 3 MB", "its server alone", func(t *trial) (step, step) {
		t.write("noise.png", string(t.noise(300*t.n)))
		read := rig.Args{"files": []rig.Args{{"path": "noise.png"}}}
		config := rig.Args{"roots": []rig.Args{{"name": "files", "path": t.dir}}}
		inner := t.machine(config)
		t.serve(rig.Args{"integrations": rig.Args{"inner": rig.Args{"command": rig.Binary(t), "args": []string{"mcp"}, "env": rig.Args{"HOLDFAST_HOME": inner.Home}}}})
		through := t.tool("integration_call", rig.Args{"server": "inner", "tool": "file_read", "arguments": read}, "image/png")
		through() // which starts the server
		return through, t.tool("file_read", read, "image/png")
	}},
	{"`holdfast audit`, a search of 5,000 and 50,000 rows", "`grep -i`", func(t *trial) (step, step) {
		machine := t.machine(nil)
		machine.WriteAuditRows(5 * t.n)
		return func() time.Duration {
			return timed(func() {
				if found := rig.Succeed(t, machine.Command("audit", "./part0")); !strings.Contains(found, "go test ./part0") {
					t.Fatalf("the search gave %.500s", found)
				}
			})
		}, t.program("grep", "-riF", "./part0", filepath.Join(machine.Home, "audit"))
	}},
}

func each(count int, item func(int) rig.Args) (items []rig.Args) {
	for i := range count {
		items = append(items, item(i))
	}
	return items
}

// fill writes small files, whose names format makes of each number's digits.
func (t *trial) fill(count int, format string) {
	for i := range count {
		t.write(fmt.Sprintf(format, fmt.Sprint(i)), "some text\n")
	}
}

// batch returns the step that makes one edit to each of many fresh files.
func (t *trial) batch(want string, edit func(path string) rig.Args) step {
	count := max(t.n/20, 1)
	edits := each(count, func(i int) rig.Args { return edit(fmt.Sprint("a/b/f", i)) })
	return after(func() {
		rig.Must(t, os.RemoveAll(filepath.Join(t.dir, "a")))
		t.fill(count, "a/b/f%s")
	}, t.tool("file_edit", rig.Args{"edits": edits}, want))
}

// flood returns the step that prints a test runner's log, with more fields for `run`.
func (t *trial) flood(args rig.Args) step {
	t.write("log", repeated(10*t.n, "\x1b[32mok\x1b[0m  test case %d passed in \x1b[1m12ms\x1b[0m pkg/path\n"))
	args["command"], args["cwd"], args["waitMs"] = "cat log", t.dir, 40000
	return t.tool("terminal_run", args, "exitCode 0")
}
