// Package check holds orders against their schema.
package check

import (
	"encoding/json"
	"os"
)

// Complete tells whether an order has every field that the schema requires.
func Complete(schemaPath string, order map[string]any) (bool, error) {
	text, err := os.ReadFile(schemaPath)
	if err != nil {
		return false, err
	}
	var schema struct{ Required []string }
	if err := json.Unmarshal(text, &schema); err != nil {
		return false, err
	}
	for _, field := range schema.Required {
		if _, found := order[field]; !found {
			return false, nil
		}
	}
	return true, nil
}
