package calendarfile

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/belfry/belfry/adapters/api"
)

// fold reduces a header, a key or a mark to its letters and digits, in lower case and without accents.
func fold(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFD.String(text))
}

// words is a vocabulary, folded. Where a choice is made among them, the earlier word wins.
type words []string

func wordsOf(text string) (w words) {
	for word := range strings.FieldsSeq(text) {
		w = append(w, fold(word))
	}
	return w
}

func (w words) has(folded string) bool { return slices.Contains(w, folded) }

func (w words) partOf(folded string) bool {
	return slices.ContainsFunc(w, func(word string) bool { return strings.Contains(folded, word) })
}

// What columns and fields are called.
var (
	dateWords  = wordsOf("date datum fecha data дата 日期 日付 月日 날짜 일자 tarih tanggal dato")
	startWords = wordsOf(`start startdate datestart starttime startsat startson dtstart begin begindate beginn from fromdate datefrom
		firstday von inicio fechainicio datainicio desde debut datedebut`)
	endWords = wordsOf(`end enddate dateend endtime endsat endson dtend to todate dateto until till through lastday finish ende bis
		fin fechafin fim datafim hasta datefin`)
	startTimeWords = wordsOf("starttime begintime fromtime")
	endTimeWords   = wordsOf("endtime totime")
	observedWords  = wordsOf("observed observeddate dateobserved observedon observedday")
	lengthWords    = wordsOf("duration durationdays days numberofdays numdays length")
	yearWords      = wordsOf("year yyyy jahr año année anno ano 年 연도 год")
	monthWords     = wordsOf("month mm monat mes mois mese 月 월 месяц")
	dayWords       = wordsOf("day dd dayofmonth tag día jour giorno 日")
	nameWords      = wordsOf(`name title summary holidayname holiday nameen localname datename subject event eventname occasion festival label
		nom nombre nome titel bezeichnung feiertag motivo название 名称 名稱 description desc reason descripción descrição 備註 note notes comment`)
	namePartWords = wordsOf("name title 名称 名稱 공휴일명")
	kindWords     = wordsOf("type types kind category categories holidaytype daytype primarytype status tipo typ")
	regionWords   = wordsOf(`region regions country countries countrycode countryname countryid countryorregion countryregioncode state states
		statecode province provinces county counties division subdivision subdivisions subdivisioncode canton cantons land bundesland
		jurisdiction territory zone zones location locations city market exchange país estado uf
		pays bundesländer provincia comunidad 国家 地区 地域 국가 지역 страна регион`)
	// A flag says whether the day is off, or whether it is worked.
	offFlagWords = wordsOf(`isholiday holiday isoffday offday isdayoff dayoff isoff off public ispublic publicholiday ispublicholiday
		isnationalholiday isbankholiday bankholiday ispaidtimeoff closed isclosed nonworking isnonworking holidayflag 是否放假`)
	workFlagWords = wordsOf(`isworkday workday isworkingday workingday isworking working isbusinessday businessday istradingday tradingday
		isopen open`)
	halfFlagWords       = wordsOf("halfday ishalfday earlyclose isearlyclose")
	allDayFlagWords     = wordsOf("allday isallday alldayevent")
	activeFlagWords     = wordsOf("active isactive enabled isenabled")
	nationwideFlagWords = wordsOf("global nationwide isnationwide")
	// These hold dates that are about the file.
	metadataParts = wordsOf(`updated created modified generated exported published fetched retrieved timestamp revised checked verified
		expires`)
	metadataWords = wordsOf("meta metadata source sources query request version asof lastupdate validfrom validto validuntil coverage range")
	// These name a list of days, where another name would be a region's.
	listWords = wordsOf(`holidays holiday publicholidays bankholidays nationalholidays federalholidays holidaylist events dates days daysoff
		offdays nonworkingdays data items item results result response body list records rows values entries calendar calendars years months
		regions countries states divisions closed closures public national federal feiertage feriados festivos joursferies`)
	everywhereWords = append(wordsOf("all national nationwide nat everywhere global federal bundesweit null none"), "")
)

// What values say.
var (
	yesWords = wordsOf("true yes y 1 x ja oui sí sim wahr vrai 是")
	noWords  = wordsOf("false no n 0 nein non não falsch faux 否")

	workingWords = wordsOf(`work working workday workdays workingday workingdays workingweekend workingweekends workweekends businessday
		transferworkday makeup makeupday makeupdays makeupworkday makeupworkdays adjustedworkday adjustedworkdays extraworkdays compdays
		compensatoryworkday alternateworkday specialworkday 补班 補班 补行上班日 補行上班日 工作日 班`)
	observanceParts = wordsOf("observance")
	observanceWords = wordsOf("season clockchange clockchangedaylightsavingtime gedenktag")
	optionalWords   = wordsOf(`optional optionalholiday optionalholidays restricted restrictedholiday restrictedholidays facultativo
		pontofacultativo floating school`)
	notOffWords    = wordsOf("open inactive notaholiday notapublicholiday noholiday nonholiday workingholiday specialworkingholiday")
	statutoryParts = wordsOf("statutoryholiday 法定节假日 法定假日")
	dayOffParts    = wordsOf("holiday clos shutdown 假")
	partDayParts   = wordsOf("halfday earlyclos shortday shortened preholiday")

	closesAt     = regexp.MustCompile(`^(?:\d+(?:[ap]m)?close|closes?(?:at)?\d+(?:[ap]m)?$)`)
	workingTitle = regexp.MustCompile(`补班|補班|(?:^|[^不停止])上班|(?:^|[ (])рабоч(?:ий день|ая суббота|ее воскресенье)|` +
		`^(?:(?:make-?up|alternate|compensatory|special) )?work(?:ing)? ?(?:day|saturday|sunday)(?:$| ?[(:,-]| for )`)
	// offTitle wins over workingTitle: such a title speaks of work only to deny it, or to say where it has moved.
	offTitle     = regexp.MustCompile(`^\PL*(?:выходной|нерабочий|праздничный)|(?:^|\PL)не рабоч|(?:[不无無免]|[不无無][需须須用])[补補上]班`)
	partDayTitle = regexp.MustCompile(`\bhalf[ -]day\b|\bearly clos(?:e|ing)\b|\bshortened (?:working )?day\b|сокращ[её]нный|предпраздничный`)
)

// markOf reads a type, or the name of a list or a column. Of several types, one that is a day off wins.
func markOf(text string) (found mark) {
	for kind := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '|' }) {
		switch word := fold(kind); {
		case workingWords.has(word):
			found = markedWorking
		case observanceParts.partOf(word) || observanceWords.has(word):
			found = markedObservance
		case optionalWords.has(word):
			found = markedOptional
		case notOffWords.has(word):
			found = markedNotOff
		case partDayParts.partOf(word) || closesAt.MatchString(word):
			found = partOfADay
		case word == "cancelled" || word == "canceled":
			found = cancelled
		case word == "public" || word == "bank" || strings.Contains(word, "holiday"):
			return mark{}
		}
	}
	return found
}

// titleMark knows the few titles that plainly say that a day is not off.
func titleMark(title string) mark {
	switch title = strings.ToLower(title); {
	case workingTitle.MatchString(title) && !offTitle.MatchString(title):
		return mark{api.WorkingDay, "its title says so"}
	case partDayTitle.MatchString(title):
		return partOfADay
	}
	return mark{}
}

func isMetadata(folded string) bool { return metadataWords.has(folded) || metadataParts.partOf(folded) }

// namesADate reports whether a header or a key says that it holds the day's date.
func namesADate(folded string) bool {
	return !isMetadata(folded) && (dateWords.partOf(folded) || startWords.has(folded) || dayWords.has(folded))
}
