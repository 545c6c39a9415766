// Package retry spaces out the attempts to deliver an order.
package retry

import "time"

// Delay doubles with each attempt.
func Delay(attempt int) time.Duration {
	return time.Second << attempt
}
