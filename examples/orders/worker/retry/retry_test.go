package retry

import (
	"testing"
	"time"
)

func TestTheDelayDoubles(t *testing.T) {
	if delay := Delay(3); delay != 8*time.Second {
		t.Fatal(delay)
	}
}
