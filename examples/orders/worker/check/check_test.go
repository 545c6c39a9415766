package check

import "testing"

func TestAnOrderNeedsItems(t *testing.T) {
	complete, err := Complete("../../schema/order.json", map[string]any{"id": 1})
	if complete || err != nil {
		t.Fatalf("complete: %v, error: %v", complete, err)
	}
}
