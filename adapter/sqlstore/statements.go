package sqlstore

import (
	"strings"

	"github.com/toolcontract/toolcontract/internal/store"
)

// statement names one piece of SQL.
//
// The SQL has each dialect's words in braces. A condition that selects a partial
// index repeats that index's own, word for word. A write that may be sent without
// a transaction takes its version from {one}, which makes sure that it is synced.
type statement int

const (
	// readSnapshot starts a run of statements, one for each set of [snapshotParts].
	readSnapshot statement = 0
	// listEventsBy starts a run with one for each [store.Index].
	listEventsBy = readSnapshot + statement(allParts) + 1
)

// The statements that only read come first.
const (
	listUnsettled = listEventsBy + statement(store.IndexCount) + iota
	listUnsettledOfTenant
	listUnsettledOfHolder
	listUnsettledOfSubject
	listUnindexed
	listUndeletableRecords
	listPending
	listPendingOfSubject
	listPendingOfTool
	listExpiredRequests
	countUnused
	findRowsOfSubject
	getEntryVersion
	listEntries
	listDueEntries
	getSpent
	findRoom
	listEndedCharges
	listEventsAfter
	findUnplacedEvent
	listStaleRecords
	listStaleRequests
	listStaleEntries
	listStaleEvents

	claimRecord
	swapRecord
	claimWithEvent
	swapWithEvent
	claimGroup
	swapGroup
	indexRecord
	buryRecords
	deleteRecords
	deleteReadableRecords
	createRequest
	swapRequest
	deleteRequest
	deleteReleasedOfSubject
	deleteUnusedOfSubject
	stripRecords
	stripRequests
	stripEvents
	stripEntries
	createEntry
	createEntries
	useEntry
	swapEntry
	overwriteEntry
	deleteEntry
	lockTotal
	setTotal
	deleteTotal
	addCharge
	addCharges
	deleteCharge
	deleteEndedCharges
	addEvent
	deleteExpiredEvents
	deleteOldEvents
	lockPositions
	placeEvents
	notePosition
	holdSubscription
	lockStaleRecord
	lockStaleRequest
	lockStaleEntry
	lockStaleEvent
	reencryptRecord
	reencryptRequest
	reencryptEntry
	reencryptEvent
	lockRecord
	lockShared
	lockExclusive
	waitLongerForLocks

	statementCount
)

func (s statement) writes() bool { return s >= claimRecord }

// statementTexts has no text for a statement that its dialect does without.
type statementTexts [statementCount]string

// render returns the statements in this dialect's SQL.
func (d dialect) render(prefix string) *statementTexts {
	var texts statementTexts
	addSnapshotStatements(&texts, d)
	addRecordStatements(&texts)
	addBackfillStatements(&texts)
	addRequestStatements(&texts)
	addEntryStatements(&texts)
	addChargeStatements(&texts)
	addEventStatements(&texts)
	addErasureStatements(&texts)
	addReencryptionStatements(&texts)
	if d.nestsWrites {
		addNestedStatements(&texts)
		addTogetherStatements(&texts)
	}
	if d.hasManyWriters {
		addLockStatements(&texts)
	}
	// Only [withEvent] puts anything in the place of {and subject stands}.
	macros := strings.NewReplacer(append([]string{"{and subject stands}", ""}, d.macros...)...)
	for i, text := range texts {
		texts[i] = strings.ReplaceAll(macros.Replace(text), defaultPrefix, prefix)
	}
	return &texts
}

// withStamp ends a statement whose result is a [stamp].
const withStamp = ` RETURNING version, since, {now}`
