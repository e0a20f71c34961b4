package edit

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"golang.org/x/sys/unix"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
)

var killEveryRecovery = flag.Bool("kill-every-recovery", false, "after each kill of a commit, also kill its recovery at every step, from the start each time")

// victimVariable makes this program commit or recover, in the folder that it names.
const victimVariable = "HOLDFAST_TEST_VICTIM"

func init() { runtime.LockOSThread() } // so that TestMain runs on the thread that is traced

func TestMain(m *testing.M) {
	switch task, dir, _ := strings.Cut(os.Getenv(victimVariable), ":"); task {
	case "commit":
		batch := must(Compile([]roots.Root{{Name: "w", Path: filepath.Join(dir, "root"), Write: true}}, Request{Edits: []Edit{
			{Op: Replace, Path: "edited", Old: "old", New: new("new")},
			{Op: Replace, Path: "linked", Old: "old and long", New: new("new")},
			{Op: Delete, Path: "deleted"},
			{Op: Create, Path: "deleted/created", Content: new("new")},
			{Op: Move, Path: "a", To: "x/y/a"},
			{Op: Replace, Path: "x/y/a", Old: "a", New: new("A")},
			{Op: Move, Path: "b", To: "a"},
			{Op: Move, Path: "folder/deep/c", To: "folder"},
		}}))
		must(must(batch.Stage(roots.NewBareSet())).Commit(storeIn(dir)))
	case "recover":
		storeIn(dir).Recover()
	default:
		m.Run()
	}
}

func storeIn(dir string) Store {
	return Store{Trash: filepath.Join(dir, "trash"), Journals: filepath.Join(dir, "edits")}
}

// killAt runs a task, and sends it SIGKILL as it enters the nth system call that
// changes the disk. It reports whether the task got that far.
func killAt(t *testing.T, task, dir string, n int) (killed bool) {
	runtime.LockOSThread() // a tracer is a thread
	defer runtime.UnlockOSThread()
	victim := exec.Command(must(os.Executable()))
	victim.Env, victim.Stderr = append(os.Environ(), victimVariable+"="+task+":"+dir), os.Stderr
	victim.SysProcAttr = &syscall.SysProcAttr{Ptrace: true}
	if err := victim.Start(); err != nil {
		t.Skipf("this system does not let a process trace its child: %v", err)
	}
	defer func() { _ = victim.Process.Release() }()
	pid := victim.Process.Pid
	for entering := false; ; {
		var status syscall.WaitStatus
		if _, err := syscall.Wait4(pid, &status, 0, nil); err != nil {
			continue // interrupted
		}
		if !status.Stopped() {
			if !killed && status.ExitStatus() != 0 {
				t.Fatalf("%s ended with the status %v", task, status)
			}
			return killed
		}
		// The stops come in pairs, at a call's entry and its exit.
		_ = syscall.PtraceSetOptions(pid, syscall.PTRACE_O_TRACESYSGOOD)
		if status.StopSignal() == syscall.SIGTRAP|0x80 {
			if entering = !entering; entering && changesDisk(pid) {
				n--
			}
		}
		if killed = n == 0; killed {
			must(0, syscall.Kill(pid, syscall.SIGKILL))
		} else {
			_ = syscall.PtraceSyscall(pid, 0)
		}
	}
}

func changesDisk(pid int) bool {
	raw, _ := os.ReadFile(fmt.Sprintf("/proc/%d/syscall", pid))
	fields := append(strings.Fields(string(raw)), "", "", "", "")
	number, _ := strconv.Atoi(fields[0])
	if flags, _ := strconv.ParseInt(fields[3], 0, 64); number == unix.SYS_OPENAT {
		return flags&unix.O_CREAT != 0
	}
	return slices.Contains([]int{
		unix.SYS_WRITE, unix.SYS_COPY_FILE_RANGE, unix.SYS_FTRUNCATE, unix.SYS_FCHMOD,
		unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_LINKAT, unix.SYS_UNLINKAT, unix.SYS_MKDIRAT,
	}, number)
}

// everything returns the files under dir, and its folders with a final slash.
func everything(dir string) map[string]string {
	found := map[string]string{}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(rel string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			found[rel+"/"] = ""
		} else if err == nil {
			found[rel] = string(must(os.ReadFile(filepath.Join(dir, rel))))
		}
		return nil
	})
	return found
}

func TestABatchSurvivesAKillAtEveryStep(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	root := filepath.Join(dir, "root")
	prepare := func() {
		must(0, os.RemoveAll(dir))
		must(0, os.CopyFS(root, fstest.MapFS{
			"edited": {Data: []byte("old")}, "linked": {Data: []byte("old and long")}, "deleted": {Data: []byte("precious")},
			"a": {Data: []byte("a")}, "b": {Data: []byte("b")}, "folder/deep/c": {Data: []byte("c")},
		}))
		must(0, os.Link(filepath.Join(root, "linked"), filepath.Join(root, "twin")))
	}
	prepare()
	before := everything(root)
	after := map[string]string{
		"./": "", "edited": "new", "linked": "new", "twin": "new", "deleted/": "", "deleted/created": "new",
		"x/": "", "x/y/": "", "x/y/a": "A", "a": "b", "folder": "c",
	}
	// settle recovers, and reports whether the batch stands.
	settle := func(what string) bool {
		storeIn(dir).Recover()
		got, trashed := everything(root), slices.Contains(slices.Collect(maps.Values(everything(storeIn(dir).Trash))), "precious")
		if !maps.Equal(got, before) && (!maps.Equal(got, after) || !trashed) || len(storeIn(dir).journalIDs()) > 0 {
			t.Fatalf("after %s the root holds %v; the deleted file is in the trash: %v", what, got, trashed)
		}
		return maps.Equal(got, after)
	}
	var stands []bool
	for killed := true; killed; prepare() {
		killed = killAt(t, "commit", dir, len(stands)+1)
		stands = append(stands, settle(fmt.Sprint("a kill at step ", len(stands)+1)))
	}
	first := slices.Index(stands, true) + 1
	if first < 20 || slices.Contains(stands[first:], false) {
		t.Fatalf("whether the batch stands, by step: %v", stands)
	}
	t.Logf("killed at %d steps; the batch stands from step %d", len(stands)-1, first)
	// Recovery has most to do just before and just after the batch comes to stand.
	// Each attempt at it gets one step further than the last before it is killed.
	for _, step := range []int{first - 1, first} {
		killAt(t, "commit", dir, step)
		for n := 1; killAt(t, "recover", dir, n); {
			n++
		}
		if settle("repeated kills of a recovery") != stands[step-1] {
			t.Fatalf("killing the recovery changed the outcome of a kill at step %d", step)
		}
		prepare()
	}
	for step := 1; *killEveryRecovery && step < len(stands); step++ {
		for n, killed := 1, true; killed; n++ {
			killAt(t, "commit", dir, step)
			killed = killAt(t, "recover", dir, n)
			if settle(fmt.Sprintf("kills at step %d and at step %d of its recovery", step, n)) != stands[step-1] {
				t.Fatalf("a kill at step %d of recovery changed the outcome of a kill at step %d", n, step)
			}
			prepare()
		}
	}
}
