package cronjob_test

import (
	"fmt"
	"log"
	"time"

	"github.com/belfry/belfry/domain/cronjob"
)

func Example() {
	var s cronjob.Scheduler
	start := time.Date(2030, 1, 1, 9, 0, 0, 0, time.UTC)
	s.OnNewTime(start) // intervals count from the latest time given

	cleanup, err := s.Run(10*time.Second, func() { fmt.Println("clean up") })
	if err != nil {
		log.Fatal(err)
	}
	_, err = s.RunOnce(25*time.Second, func() {
		fmt.Println("stop cleaning")
		s.Remove(cleanup)
	})
	if err != nil {
		log.Fatal(err)
	}

	// A real program would pass on the times of a time.Ticker.
	for second := range 60 {
		s.OnNewTime(start.Add(time.Duration(second) * time.Second))
	}
	// Output:
	// clean up
	// clean up
	// stop cleaning
}
