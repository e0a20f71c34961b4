package config

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/holdfast/holdfast/device/internal/home/vault"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"holdfast": func() {
		var cli struct {
			Config Command `cmd:""`
		}
		ctx := kong.Parse(&cli, kong.Bind(Reloader(func(string) (int, error) {
			if os.Getenv("RUNNING") == "stuck" {
				return 0, errors.New("no answer")
			}
			n, _ := strconv.Atoi(os.Getenv("RUNNING"))
			return n, nil
		})))
		ctx.FatalIfErrorf(ctx.Run())
	}})
}

func TestCommands(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv(HomeVariable, filepath.Join(env.WorkDir, "home"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"stored": func(ts *testscript.TestScript, _ bool, args []string) {
				if got, err := vault.Open(ts.Getenv(HomeVariable)).Secret(args[0]); got != args[1] {
					ts.Fatalf("the vault holds %q, %v", got, err)
				}
			},
		},
	})
}
