// Standin takes Holdfast's place in the launchers' tests. It appends each call
// to the file named by STANDIN_LOG.
package main

import (
	"bufio"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"time"
)

func main() {
	call := strings.Join(os.Args[1:], " ")
	if os.Args[1] != "version" && os.Getenv("HOLDFAST_TEMPORARY") == "1" {
		call += " (temporary)"
	}
	if os.Args[1] == "hold" { // stays running until the server answers
		if _, err := http.Get(os.Args[2]); err != nil {
			log.Fatal(err)
		}
		return
	}
	record(call)
	switch {
	case os.Args[1] == os.Getenv("STANDIN_FAIL"):
		os.Exit(3)
	case os.Args[1] == "version":
		fmt.Println("holdfast v1.2.3 (commit c0ffee, some/where)")
	case os.Args[1] == "device" && os.Getenv("STANDIN_CONSOLE") != "":
		console()
	}
}

// console echoes lines until Ctrl-C, and then takes a moment to shut down.
func console() {
	interrupt := make(chan os.Signal, 1)
	signal.Notify(interrupt, os.Interrupt)
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			fmt.Printf("console read <%s>\n", lines.Text())
		}
	}()
	fmt.Println("console ready")
	<-interrupt
	time.Sleep(200 * time.Millisecond)
	if _, err := os.Stat(os.Args[0]); err != nil {
		record("removed while running")
	}
	record("shut down")
}

func record(line string) {
	file, err := os.OpenFile(os.Getenv("STANDIN_LOG"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()
	fmt.Fprintln(file, line)
}
