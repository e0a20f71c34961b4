package qualify

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/uuid"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/protocol"
)

func wantText(t testing.TB, reply rig.Reply, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if reply.MCP.IsError || !strings.Contains(reply.Text, part) {
			t.Fatalf("want %q in: %s", part, reply.Text)
		}
	}
}

func writableRoot(dir string) rig.Args {
	return rig.Args{"roots": []rig.Args{{"name": "code", "path": dir, "write": true}}, "fileLinks": true}
}

// openLink hands a file out and starts to fetch it, with no credential but the link.
func openLink(t testing.TB, client *rig.Client, path string) io.ReadCloser {
	t.Helper()
	link := rig.Decode[struct{ URL string }](t, client.Effect("file_transfer", rig.Args{"path": path}))
	response, err := http.Get(link.URL)
	rig.Must(t, err)
	t.Cleanup(func() { response.Body.Close() })
	if response.StatusCode != http.StatusOK {
		t.Fatalf("the link gives %s", response.Status)
	}
	return response.Body
}

func TestFixABugWithToolsAlone(t *testing.T) {
	t.Parallel()
	need.Program(t, "git")
	dir := t.TempDir()
	rig.Must(t, os.CopyFS(dir, fstest.MapFS{
		"lib/sum.sh":   {Data: []byte("sum() {\n  echo $(($1 - $2))\n}\n")},
		"test.sh":      {Data: []byte(". lib/sum.sh\ntest \"$(sum 2 3)\" = 5\n")},
		"build.sh":     {Data: []byte("mkdir -p out\ncat CHANGES.txt lib/sum.sh > out/bundle\n")},
		"CHANGES.txt":  {Data: []byte("\xef\xbb\xbfChanges\r\n\r\n1.0 First")},
		".gitignore":   {Data: []byte("out/\n")},
		"out/stale.sh": {Data: []byte("sum() { :; }\n")},
	}))
	relay, _, _ := rig.StartBash(t, writableRoot(dir))
	client := relay.Client()
	run := func(command string) rig.View { return client.View("run", rig.Args{"command": command, "cwd": dir}) }
	wantOutput(t, run("git init -q -b main && git add . && git -c user.name=A -c user.email=a@example.com commit -qm first"), "", 0)

	wantText(t, client.Call("project_status", rig.Args{}), "branch main", "no changes", "./test.sh", "lib/: sum.sh")
	wantOutput(t, run("sh test.sh"), "", 1)
	found := rig.Decode[struct{ Matches string }](t, client.Call("file_search", rig.Args{"pattern": `^sum\(\)`}))
	if found.Matches != "/code/lib/sum.sh\n1:sum() {\n" {
		t.Fatalf("found %q", found.Matches)
	}
	wantText(t, client.Call("file_read", rig.Args{"files": []rig.Args{{"path": "/code/lib/sum.sh"}, {"path": "/code/CHANGES.txt"}}}), "$1 - $2", "1.0 First")

	fix := rig.Args{"operationId": uuid.NewString(), "patch": `*** Begin Patch
*** Update File: lib/sum.sh
@@ sum() {
-  echo $(($1 - $2))
+  echo $(($1 + $2))
*** Update File: CHANGES.txt
@@
+1.1 Sums add
 1.0 First
*** End Patch`}
	wantText(t, client.Effect("file_edit", fix), "+1.1 Sums add")
	wantText(t, client.Effect("file_edit", fix), "Nothing ran again")
	if again := client.Effect("file_edit", rig.Args{"patch": fix["patch"]}); again.Status != protocol.StatusFailed || again.Code() != protocol.FileConflict {
		t.Fatalf("the same patch under a new id: %s", again.Text)
	}
	wantOutput(t, run("sh test.sh && sh build.sh"), "", 0)
	wantText(t, client.Call("project_status", rig.Args{}), " M CHANGES.txt +1 -0", " M lib/sum.sh +1 -1")

	bundle, err := io.ReadAll(openLink(t, client, "/code/out/bundle"))
	if want := "\xef\xbb\xbfChanges\r\n\r\n1.1 Sums add\r\n1.0 First" + "sum() {\n  echo $(($1 + $2))\n}\n"; err != nil || string(bundle) != want {
		t.Fatalf("fetched %q, %v", bundle, err)
	}
}

// sparseFile makes a large file that takes no room, as /code/big.
func sparseFile(t testing.TB, size int64) (config rig.Args) {
	name := filepath.Join(t.TempDir(), "big")
	rig.Must(t, os.WriteFile(name, nil, 0o600))
	rig.Must(t, os.Truncate(name, size))
	return writableRoot(filepath.Dir(name))
}

func TestAStalledDownloadDelaysNoTerminalAndACutOneFails(t *testing.T) {
	t.Parallel()
	relay, _, device := rig.StartPaired(t, sparseFile(t, 256<<20))
	client := relay.Client()
	body := openLink(t, client, "/code/big")
	wantOutput(t, client.Run("echo meanwhile"), "meanwhile", 0)
	device.Kill()
	if n, err := io.Copy(io.Discard, body); err == nil {
		t.Fatalf("%d bytes arrived without an error", n)
	}
}

func TestFilesOnlyOverStdio(t *testing.T) {
	t.Parallel()
	machine := rig.NewMachine(t)
	config := writableRoot(filepath.Dir(machine.Home))
	config["terminals"], config["systemStatus"] = false, true
	machine.Configure(config)
	client := machine.Stdio()
	if names, _ := client.Tools(); names != "file_edit file_read file_search file_transfer project_status system_status" {
		t.Errorf("tools: %s", names)
	}
	wantText(t, client.Call("file_edit", rig.Args{"edits": []rig.Args{{"op": "create", "path": "/code/note", "content": "hello"}}}), "create /code/note")
	wantFile(t, filepath.Join(filepath.Dir(machine.Home), "note"), "hello")
	wantError(t, client.Call("file_read", rig.Args{"files": []rig.Args{{"path": filepath.Join(machine.Home, "config.json")}}}), protocol.Forbidden)
	wantError(t, client.Call("file_transfer", rig.Args{"path": "/code/note"}), protocol.Forbidden)
	wantText(t, client.Call("system_status", rig.Args{"sections": []string{"memory"}}), "Memory: ")
}
