// Package reason lists why a run waits, starts late, fails or does not run: a
// stable code for each cause, and its wording. A task.Reason adds the arguments.
//
// Codes are stored and published, so they never change. Wordings may. A wording
// names an argument in braces; these three say nothing when theirs are empty:
//
//	{period}  " from {at} to {until}", or " until {until}"
//	{note}    " ({text})"
//	{detail}  ": {text}"
package reason

// Code names a cause.
type Code string

// Why a run is skipped, missed or cancelled.
var (
	TaskPaused     = define("task_paused", "{user} paused the task at {at}{note}")
	TaskStopped    = define("task_stopped", "{user} stopped the task at {at}{note}")
	TaskDeleted    = define("task_deleted", "the task was deleted")
	TaskRestarted  = define("task_restarted", "{user} restarted the task")
	ScheduleEdited = define("schedule_edited", "the schedule was edited before it started")
	CountUsedUp    = define("count_used_up", "the schedule's count was used up")
	Cancelled      = define("cancelled", "cancelled by {user}{note}")
	Replaced       = define("replaced", "the run due at {at} replaced it")
	OverlapRunning = define("overlap_running", "{cause} was still going, and overlap is skip")
	OverlapQueued  = define("overlap_queued", "{cause} was still waiting to start, and overlap is skip")
	CatchUpWindow  = define("catch_up_window", "{cause}, and it is older than catch_up_window")
	CatchUpLatest  = define("catch_up_latest", "{cause}, and catch_up runs only the latest time")
	CatchUpNone    = define("catch_up_none", "{cause}, and catch_up is none")
	RestoreSkipped = define("restore_skipped", "after a restore, an admin chose to skip the times since the backup")
	DueAgain       = define("due_again", "the clock was set back before it started, so its time is due again")
)

// The run that another overlapped. These are only ever a cause.
var (
	PreviousRun = define("previous_run", "the previous run, due at {at},")
	ManualRun   = define("manual_run", "the manual run at {at}")
	BackfillRun = define("backfill_run", "the backfill run for {at}")
)

// Why an attempt ended, where its action did not say.
var (
	Timeout         = define("timeout", "it was still going when its timeout of {duration} passed{detail}")
	ServerStopped   = define("server_stopped", "the server stopped while it was running, so its result is unknown")
	ExecutorStopped = define("executor_stopped", "its executor was stopped before it finished")
	ExecutorLeft    = define("executor_left", "its executor stopped without knowing its result")
	ExecutorSilent  = define("executor_silent", "its executor fell silent, so its result is unknown")
	LeaseExpired    = define("lease_expired", "its executor lost contact with the scheduler, and ended it")
)

// Why the scheduler came late to a due time.
var (
	SavedLate   = define("saved_late", "the task was saved or resumed after that time, at {at}")
	ServerDown  = define("server_down", "the server was down{period}")
	ClockJumped = define("clock_jumped", "the clock jumped{period}")
	Overloaded  = define("overloaded", "the scheduler was suspended or overloaded{period}")
)

// What a run waits for, and how a late run says that it did.
var (
	ServerStopping = defineWait("server_stopping",
		"the server was stopping at {at}, and nothing has started since", "the server was stopping{period}")
	DiskFull = defineWait("disk_full",
		"the server's disk was full at {at}, and nothing has started since", "the server's disk was full{period}")
	EarlierRun = defineWait("earlier_run",
		"an earlier run of the task is still going", "an earlier run of the task was still going")
	QueuePaused = defineWait("queue_paused",
		"{user} paused the queue {queue}", "the queue {queue} was paused")
	QueueConcurrency = defineWait("queue_concurrency",
		"the queue {queue} is at its concurrency limit of {count}", "the queue {queue} was at its concurrency limit")
	QueueRate = defineWait("queue_rate",
		"the queue {queue} is at its rate limit of {rate} a second", "the queue {queue} was at its rate limit")
	QueueOwners = defineWait("queue_owners",
		"{user} is not among the owners of the queue {queue}", "its owner was not among those of the queue {queue}")
	NoExecutor = defineWait("no_executor",
		"no executor serves the queue {queue}", "no executor served the queue {queue}")
	RequestSlots = defineWait("request_slots",
		"every executor is at its limit of requests (--max-requests)", "it waited for a request slot (--max-requests)")
	ProcessSlots = defineWait("process_slots",
		"every executor is at its limit of processes (--max-processes)", "it waited for a process slot (--max-processes)")
	OwnerRate = defineWait("owner_rate",
		"its owner is at the call rate limit of {rate} a second", "its owner was at the call rate limit")
	OwnerLogBytes = defineWait("owner_log_bytes",
		"its owner has used up max_log_bytes", "its owner had used up max_log_bytes{period}")
	OwnerShare = defineWait("owner_share",
		"its owner has {count} calls open, and the free slots of --max-requests are kept for others",
		"its owner's calls filled their share of --max-requests")
	HostShare = defineWait("host_share",
		"{count} calls to the same host are open, the limit of its share of --max-requests",
		"calls to the same host filled their share of --max-requests")
)

// What a run waits for, where that is never recorded.
var (
	Restored = define("restored", "the server was restored from a backup, and starts nothing until an admin releases it")
	Backoff  = define("backoff", "its next attempt is at {at}")
	Jitter   = define("jitter", "jitter delays it until {at}")
	TooEarly = define("too_early", "the clock has been set back to before its time")
	Draining = define("draining", "the executors of the queue {queue} are draining before they stop, and take no new runs")
	NoJava   = define("no_java", "no executor of the queue {queue} has Java: install a JDK, or name one with --java")
	Backlog  = define("backlog", "runs that were due earlier are ahead of it")
	Pending  = define("pending", "the scheduler has not got to it yet")
	Offered  = define("offered", "it has been offered to an executor")
	Starting = define("starting", "it is about to start")
)

// Wording is a code's clause while the cause lasts, and once it is over.
type Wording struct{ Present, Past string }

// Wordings holds every code.
var Wordings = map[Code]Wording{}

func define(code Code, clause string) Code { return defineWait(code, clause, clause) }

func defineWait(code Code, present, past string) Code {
	Wordings[code] = Wording{present, past}
	return code
}
