package daemon

import (
	"fmt"
	"testing"
	"time"

	"syncline/internal/testrepo"
)

// BenchmarkSaveToPeer times a save's way into another workspace, through a local remote.
func BenchmarkSaveToPeer(b *testing.B) {
	remote := testrepo.NewRemote(b, seed)
	from, to := start(remote.Clone()), start(remote.Clone())
	to.settle()
	for i := 0; b.Loop(); i++ {
		file := fmt.Sprint(i, ".md")
		from.Write(file, "1\n")
		for deadline := time.Now().Add(patience); !to.Exists(file); time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				b.Fatalf("%s did not arrive", file)
			}
		}
	}
}
