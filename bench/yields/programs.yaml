# Small programs for the yield benchmark. `source` is right, and `fault` is [right text, wrong text].
# `tests` and `held_out` are expressions, whose expected values come from running the right source.
# The lane was tuned on the first 24. Those marked `unseen` were kept out of that.
gcd:
  source: |
    def gcd(a, b):
        """The greatest common divisor of two non-negative integers."""
        while b:
            a, b = b, a % b
        return a
  fault: [return a, return b]
  tests: gcd(12, 18); gcd(7, 13); gcd(5, 0)
  held_out: gcd(0, 9); gcd(100, 75); gcd(17, 17)
binary_search:
  source: |
    def binary_search(items, target):
        """The index of target in the sorted list items, or -1 if it is not there."""
        low, high = 0, len(items) - 1
        while low <= high:
            middle = (low + high) // 2
            if items[middle] == target:
                return middle
            if items[middle] < target:
                low = middle + 1
            else:
                high = middle - 1
        return -1
  fault: [low <= high, low < high]
  tests: binary_search([1, 3, 5], 5); binary_search([1, 3, 5], 3); binary_search([1, 3], 2)
  held_out: binary_search([], 1); binary_search([4], 4); binary_search([1, 2, 3, 4, 5, 6], 1)
count_bits:
  source: |
    def count_bits(n):
        """The number of 1 bits in the non-negative integer n."""
        count = 0
        while n:
            count += n & 1
            n >>= 1
        return count
  fault: [n >>= 1, n >>= 2]
  tests: count_bits(7); count_bits(128); count_bits(0)
  held_out: count_bits(255); count_bits(10); count_bits(1)
flatten:
  source: |
    def flatten(items):
        """A flat list of all the values in a list of lists, nested to any depth."""
        result = []
        for item in items:
            if isinstance(item, list):
                result.extend(flatten(item))
            else:
                result.append(item)
        return result
  fault: [extend(flatten(item)), extend(item)]
  tests: flatten([1, [2, [3]]]); flatten([]); flatten([[1], [2]])
  held_out: flatten([[[[1]]], 2]); flatten(["ab", ["c"]]); flatten([[], [[]]])
balanced:
  source: |
    def is_balanced(text):
        """Whether every "(" in text is closed by a later ")", and every ")" closes one."""
        depth = 0
        for char in text:
            if char == "(":
                depth += 1
            elif char == ")":
                depth -= 1
                if depth < 0:
                    return False
        return depth == 0
  fault: [return depth == 0, return True]
  tests: is_balanced("(("); is_balanced("(())()"); is_balanced(")(")
  held_out: is_balanced(""); is_balanced("(a)"); is_balanced("(()"); is_balanced("())")
max_subarray:
  source: |
    def max_subarray(numbers):
        """The largest sum of consecutive numbers. An empty run counts, with sum 0."""
        best = current = 0
        for number in numbers:
            current = max(0, current + number)
            best = max(best, current)
        return best
  fault: ["max(0, current + number)", current + number]
  tests: max_subarray([4, -5, 2, 1, -1, 3]); max_subarray([-1, -2]); max_subarray([1, 2])
  held_out: max_subarray([]); max_subarray([-3, 5]); max_subarray([2, -1, 2, -9, 1])
primes:
  source: |
    def primes_up_to(limit):
        """All the prime numbers up to and including limit."""
        primes = []
        for n in range(2, limit + 1):
            if all(n % p for p in primes):
                primes.append(n)
        return primes
  fault: [all(, any(]
  tests: primes_up_to(10); primes_up_to(1); primes_up_to(7)
  held_out: primes_up_to(2); primes_up_to(30); primes_up_to(0)
to_base:
  source: |
    DIGITS = "0123456789ABCDEF"


    def to_base(number, base):
        """A positive integer written in a base from 2 to 16."""
        result = ""
        while number > 0:
            result = DIGITS[number % base] + result
            number //= base
        return result
  fault: ["DIGITS[number % base] + result", "result + DIGITS[number % base]"]
  tests: to_base(31, 16); to_base(6, 2); to_base(5, 2)
  held_out: to_base(255, 16); to_base(100, 7); to_base(1, 3)
median:
  source: |
    def median(numbers):
        """The middle value of a list of numbers, or the mean of the two middle values."""
        ordered = sorted(numbers)
        middle = len(ordered) // 2
        if len(ordered) % 2:
            return ordered[middle]
        return (ordered[middle - 1] + ordered[middle]) / 2
  fault: [sorted(numbers), list(numbers)]
  tests: median([3, 1, 2]); median([4, 1, 3, 2]); median([5])
  held_out: median([9, 1]); median([7, 7, 1, 9, 2]); median([10, 0, 3, 8])
chunks:
  source: |
    def chunks(items, size):
        """Split a list into lists of the given size. The last one may be shorter."""
        return [items[i : i + size] for i in range(0, len(items), size)]
  fault: ["len(items), size", "len(items) - size, size"]
  tests: chunks([1, 2, 3, 4, 5], 2); chunks([1, 2], 2); chunks([], 3)
  held_out: chunks([1], 4); chunks([1, 2, 3], 1); chunks([1, 2, 3, 4, 5, 6], 3)
run_length:
  source: |
    def run_lengths(text):
        """Each run of equal characters in text, as a (character, count) pair."""
        runs = []
        for char in text:
            if runs and runs[-1][0] == char:
                runs[-1] = (char, runs[-1][1] + 1)
            else:
                runs.append((char, 1))
        return runs
  fault: ["(char, 1)", "(char, 0)"]
  tests: run_lengths("aab"); run_lengths(""); run_lengths("aba")
  held_out: run_lengths("zzzz"); run_lengths("a"); run_lengths("aabbaa")
leap_year:
  source: |
    def is_leap_year(year):
        """Whether year is a leap year in the Gregorian calendar."""
        return year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
  fault: [" or year", " and year"]
  tests: is_leap_year(2024); is_leap_year(1900); is_leap_year(2000)
  held_out: is_leap_year(2023); is_leap_year(2100); is_leap_year(1600)
merge:
  source: |
    def merge(left, right):
        """Merge two sorted lists into one sorted list."""
        result = []
        i = j = 0
        while i < len(left) and j < len(right):
            if left[i] <= right[j]:
                result.append(left[i])
                i += 1
            else:
                result.append(right[j])
                j += 1
        return result + left[i:] + right[j:]
  fault: [" + right[j:]", ""]
  tests: merge([1, 3], [2, 4]); merge([5], [1]); merge([], [1])
  held_out: merge([], []); merge([1, 1], [1, 2, 3]); merge([4, 5], [])
edit_distance:
  source: |
    def edit_distance(a, b):
        """The fewest insertions, deletions and substitutions that turn string a into string b."""
        if not a or not b:
            return len(a) or len(b)
        if a[0] == b[0]:
            return edit_distance(a[1:], b[1:])
        return 1 + min(edit_distance(a, b[1:]), edit_distance(a[1:], b), edit_distance(a[1:], b[1:]))
  fault: ["return edit_distance(", "return 1 + edit_distance("]
  tests: edit_distance("cat", "cut"); edit_distance("", "ab"); edit_distance("kitten", "sitting")
  held_out: edit_distance("abc", "abc"); edit_distance("flaw", "lawn"); edit_distance("ab", "")
rpn:
  source: |
    def evaluate(tokens):
        """The value of an expression in reverse Polish notation, given as numbers and "+", "-" or "*"."""
        stack = []
        for token in tokens:
            if token in ("+", "-", "*"):
                right = stack.pop()
                left = stack.pop()
                stack.append({"+": left + right, "-": left - right, "*": left * right}[token])
            else:
                stack.append(token)
        return stack.pop()
  fault: [left - right, right - left]
  tests: evaluate([5, 3, "-"]); evaluate([2, 3, "+", 4, "*"])
  held_out: evaluate([7]); evaluate([1, 9, 2, "-", "-"]); evaluate([2, 2, "*", 1, "-"])
word_counts:
  source: |
    def word_counts(text):
        """How often each word appears in text, ignoring case."""
        counts = {}
        for word in text.lower().split():
            counts[word] = counts.get(word, 0) + 1
        return counts
  fault: [".lower()", ""]
  tests: word_counts("The cat the"); word_counts("")
  held_out: word_counts("A a A b"); word_counts("x  Y")
clock:
  source: |
    def format_seconds(total):
        """A number of seconds as H:MM:SS."""
        hours = total // 3600
        minutes = total % 3600 // 60
        return f"{hours}:{minutes:02d}:{total % 60:02d}"
  fault: [total % 3600 // 60, total // 60]
  tests: format_seconds(3725); format_seconds(59)
  held_out: format_seconds(0); format_seconds(36000); format_seconds(7199)
queue_of_jobs:
  source: |
    class JobQueue:
        """Jobs leave in the order in which they came."""

        def __init__(self, jobs=()):
            self.jobs = list(jobs)

        def add(self, job):
            self.jobs.append(job)
            return self

        def take(self):
            """Remove and return the oldest job, or None if there is none."""
            if not self.jobs:
                return None
            return self.jobs.pop(0)
  fault: [pop(0), pop()]
  tests: JobQueue().add("a").add("b").take(); JobQueue().take()
  held_out: JobQueue([3, 1, 2]).take(); JobQueue([1]).add(0).take()
variance:
  source: |
    def mean(numbers):
        """The arithmetic mean."""
        return sum(numbers) / len(numbers)


    def variance(numbers):
        """The population variance."""
        centre = mean(numbers)
        return mean([(n - centre) ** 2 for n in numbers])
  fault: [") / len", ") // len"]
  tests: variance([1, 2]); variance([2, 2]); variance([1, 2, 3, 4])
  held_out: mean([1, 2]); variance([0, 5]); variance([3])
intervals:
  source: |
    def merge_intervals(intervals):
        """Join the [start, end] intervals that overlap or touch, and return them in order."""
        merged = []
        for start, end in sorted(intervals):
            if merged and start <= merged[-1][1]:
                merged[-1][1] = max(merged[-1][1], end)
            else:
                merged.append([start, end])
        return merged
  fault: ["max(merged[-1][1], end)", end]
  tests: merge_intervals([[1, 9], [2, 3]]); merge_intervals([[4, 5], [1, 2]]); merge_intervals([[1, 2], [2, 4]])
  held_out: merge_intervals([]); merge_intervals([[1, 5], [2, 3], [4, 8]]); merge_intervals([[0, 1]])
shipping:
  source: |
    def shipping_cost(total, is_member):
        """Shipping is free for members, and for orders of 50 or more. Otherwise it costs 5."""
        if is_member or total >= 50:
            return 0
        return 5
  fault: [is_member or, is_member and]
  tests: shipping_cost(10, True); shipping_cost(50, False); shipping_cost(10, False)
  held_out: shipping_cost(49, False); shipping_cost(80, True); shipping_cost(51, False)
pascal:
  source: |
    def pascal_row(n):
        """Row n of Pascal's triangle. Row 0 is [1]."""
        row = [1]
        for _ in range(n):
            row = [1] + [row[i] + row[i + 1] for i in range(len(row) - 1)] + [1]
        return row
  fault: [len(row) - 1, len(row)]
  tests: pascal_row(3); pascal_row(0); pascal_row(1)
  held_out: pascal_row(2); pascal_row(6)
quicksort:
  source: |
    def quicksort(items):
        if not items:
            return []
        pivot = items[0]
        lesser = quicksort([x for x in items[1:] if x < pivot])
        greater = quicksort([x for x in items[1:] if x >= pivot])
        return lesser + [pivot] + greater


    """
    Sorts a list of numbers.

    Input: a list, which may hold duplicates.
    Output: a new list with the same elements, from least to greatest.
    """
  fault: [x >= pivot, x > pivot]
  tests: quicksort([2, 1, 2]); quicksort([3, 1, 2]); quicksort([])
  held_out: quicksort([5, 5, 5]); quicksort([4, -1, 4, 0, -1])
digit_sum:
  source: |
    def digit_sum(n):
        """The sum of the decimal digits of the non-negative integer n."""
        if n < 10:
            return n
        return n % 10 + digit_sum(n // 10)
  fault: [digit_sum(n // 10), digit_sum(n)]
  tests: digit_sum(123); digit_sum(7)
  held_out: digit_sum(0); digit_sum(1000); digit_sum(9875)
fibonacci:
  unseen: true
  source: |
    def fibonacci(n):
        """The nth Fibonacci number, where fibonacci(0) is 0 and fibonacci(1) is 1."""
        a, b = 0, 1
        for _ in range(n):
            a, b = b, a + b
        return a
  fault: [range(n), "range(1, n)"]
  tests: fibonacci(6); fibonacci(0); fibonacci(1)
  held_out: fibonacci(2); fibonacci(20)
palindrome:
  unseen: true
  source: |
    def is_palindrome(text):
        """Whether text reads the same backwards, ignoring case and all but letters and digits."""
        kept = [char.lower() for char in text if char.isalnum()]
        return kept == kept[::-1]
  fault: [char.lower(), char]
  tests: is_palindrome("No lemon, no melon"); is_palindrome("abc")
  held_out: is_palindrome(""); is_palindrome("1a2"); is_palindrome("Aa!")
factors:
  unseen: true
  source: |
    def prime_factors(n):
        """The prime factors of n, with repeats, from least to greatest."""
        if n == 1:
            return []
        for i in range(2, int(n**0.5) + 1):
            if n % i == 0:
                return [i] + prime_factors(n // i)
        return [n]
  fault: ["return [n]", "return []"]
  tests: prime_factors(12); prime_factors(1); prime_factors(13)
  held_out: prime_factors(100); prime_factors(2); prime_factors(221)
rotate:
  unseen: true
  source: |
    def rotate_left(items, steps):
        """The list rotated to the left by any number of steps."""
        if not items:
            return []
        steps %= len(items)
        return items[steps:] + items[:steps]
  fault: ["items[steps:] + items[:steps]", "items[:steps] + items[steps:]"]
  tests: rotate_left([1, 2, 3], 1); rotate_left([1, 2, 3], 5); rotate_left([], 2)
  held_out: rotate_left([1, 2], 2); rotate_left([1, 2, 3, 4], 3)
unique:
  unseen: true
  source: |
    def unique(items):
        """The items without repeats, in the order in which they first appear."""
        seen = set()
        result = []
        for item in items:
            if item not in seen:
                seen.add(item)
                result.append(item)
        return result
  fault: [item not in seen, item in seen]
  tests: unique([3, 1, 3, 2]); unique([])
  held_out: unique(["b", "a", "b"]); unique([9, 8, 7, 9, 8])
caesar:
  unseen: true
  source: |
    def caesar(text, shift):
        """Shift each lower-case letter along the alphabet, wrapping from z to a. Other characters stay."""
        result = ""
        for char in text:
            if "a" <= char <= "z":
                char = chr((ord(char) - ord("a") + shift) % 26 + ord("a"))
            result += char
        return result
  fault: ["% 26", "% 25"]
  tests: caesar("xyz", 2); caesar("a b", 1)
  held_out: caesar("Hi, z", 1); caesar("abc", 26); caesar("abc", -1)
coins:
  unseen: true
  source: |
    def count_change(coins, total):
        """The number of ways to make total from any number of each of the coins."""
        if total == 0:
            return 1
        if total < 0 or not coins:
            return 0
        return count_change(coins, total - coins[0]) + count_change(coins[1:], total)
  fault: [" or not coins", ""]
  tests: count_change([1, 2], 4); count_change([5], 3); count_change([1], 0)
  held_out: count_change([1, 5, 10], 20); count_change([], 2)
transpose:
  unseen: true
  source: |
    def transpose(matrix):
        """Swap the rows and the columns of a matrix, given as a non-empty list of lists."""
        return [[row[i] for row in matrix] for i in range(len(matrix[0]))]
  fault: ["len(matrix[0])", len(matrix)]
  tests: transpose([[1, 2, 3], [4, 5, 6]]); transpose([[1]])
  held_out: transpose([[1], [2]]); transpose([[1, 2], [3, 4]])
clamp:
  unseen: true
  source: |
    def clamp(value, low, high):
        """The value, held between low and high."""
        return max(low, min(value, high))
  fault: ["max(low, min(", "min(low, max("]
  tests: clamp(5, 0, 10); clamp(15, 0, 10); clamp(-1, 0, 10)
  held_out: clamp(3, 3, 3); clamp(-7, -5, -1); clamp(2, 1, 4)
roman:
  unseen: true
  source: |
    VALUES = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100}


    def from_roman(numeral):
        """The value of a Roman numeral. A letter before a greater one is subtracted."""
        total = 0
        for i, letter in enumerate(numeral):
            if i + 1 < len(numeral) and VALUES[letter] < VALUES[numeral[i + 1]]:
                total -= VALUES[letter]
            else:
                total += VALUES[letter]
        return total
  fault: ["] < VALUES", "] <= VALUES"]
  tests: from_roman("III"); from_roman("IX"); from_roman("XXIV")
  held_out: from_roman("XC"); from_roman("LXXXVIII"); from_roman("V")
account:
  unseen: true
  source: |
    class Account:
        def __init__(self, balance):
            self.balance = balance

        def withdraw(self, amount):
            """Take out amount if the balance covers it. Return whether it did."""
            if amount > self.balance:
                return False
            self.balance -= amount
            return True
  fault: [amount > self, amount >= self]
  tests: Account(10).withdraw(10); Account(10).withdraw(11); Account(10).withdraw(1)
  held_out: Account(0).withdraw(1); ((a := Account(9)).withdraw(4), a.balance)
powerset:
  unseen: true
  source: |
    def subsets(items):
        """Every subset of a list of distinct items, as a list of lists."""
        if not items:
            return [[]]
        rest = subsets(items[1:])
        return rest + [[items[0]] + subset for subset in rest]
  fault: ["return rest + ", "return "]
  tests: sorted(subsets([1, 2])); subsets([])
  held_out: sorted(subsets([1, 2, 3])); len(subsets([1, 2, 3, 4]))
anagram:
  unseen: true
  source: |
    def are_anagrams(first, second):
        """Whether two words have the same letters, each the same number of times."""
        return sorted(first) == sorted(second)
  fault: [sorted(first) == sorted(second), set(first) == set(second)]
  tests: are_anagrams("aab", "abb"); are_anagrams("listen", "silent"); are_anagrams("a", "b")
  held_out: are_anagrams("", ""); are_anagrams("aa", "a"); are_anagrams("abba", "baba")
common_prefix:
  unseen: true
  source: |
    def common_prefix(words):
        """The longest string that all of a non-empty list of words start with."""
        prefix = words[0]
        for word in words[1:]:
            while not word.startswith(prefix):
                prefix = prefix[:-1]
        return prefix
  fault: [while not, if not]
  tests: common_prefix(["flower", "flow", "flight"]); common_prefix(["ab", "ab"]); common_prefix(["dog", "cat"])
  held_out: common_prefix(["x"]); common_prefix(["interstellar", "in"]); common_prefix(["abc", ""])
moving_average:
  unseen: true
  source: |
    def moving_average(values, width):
        """The mean of each run of width neighbouring values, in order."""
        means = []
        for start in range(len(values) - width + 1):
            means.append(sum(values[start : start + width]) / width)
        return means
  fault: [" - width + 1", " - width"]
  tests: moving_average([1, 2, 3, 4], 2); moving_average([2, 4], 2); moving_average([], 3)
  held_out: moving_average([5], 1); moving_average([1, 2], 3); moving_average([3, 6, 9, 12], 3)
group_by_length:
  unseen: true
  source: |
    def group_by_length(words):
        """A dict from each length to the list of the words of that length, in their order."""
        groups = {}
        for word in words:
            groups.setdefault(len(word), []).append(word)
        return groups
  fault: ["groups.setdefault(len(word), []).append(word)", "groups[len(word)] = [word]"]
  tests: group_by_length(["a", "bb", "c"]); group_by_length([]); group_by_length(["xy"])
  held_out: group_by_length(["b", "a", "b"]); group_by_length(["", "ab", "cd", "e"])
reachable:
  unseen: true
  source: |
    def reachable(graph, start):
        """The sorted nodes that can be reached from start. graph maps a node to its neighbours."""
        seen = {start}
        stack = [start]
        while stack:
            node = stack.pop()
            for neighbour in graph.get(node, []):
                if neighbour not in seen:
                    seen.add(neighbour)
                    stack.append(neighbour)
        return sorted(seen)
  fault: [stack.append(neighbour), stack.append(node)]
  tests: "reachable({1: [2], 2: [3]}, 1); reachable({1: [2], 2: [1]}, 1); reachable({}, 5)"
  held_out: "reachable({1: [2, 3], 3: [4], 5: [1]}, 1); reachable({1: [1]}, 1)"
power:
  unseen: true
  source: |
    def power(base, exponent):
        """base to a non-negative integer exponent, by repeated squaring."""
        result = 1
        while exponent > 0:
            if exponent % 2 == 1:
                result *= base
            base *= base
            exponent //= 2
        return result
  fault: [base *= base, base += base]
  tests: power(3, 4); power(5, 0); power(2, 5)
  held_out: power(7, 1); power(-2, 3); power(10, 6)
initials:
  unseen: true
  source: |
    def initials(name):
        """The capital first letter of each word of a name, each followed by a full stop."""
        return "".join(word[0].upper() + "." for word in name.split())
  fault: [name.split(), name.split(" ")]
  tests: initials("ada  king"); initials("Alan Turing"); initials("")
  held_out: initials(" a b "); initials("x\ty"); initials("plato")
second_largest:
  unseen: true
  source: |
    def second_largest(numbers):
        """The second largest distinct number of a list, or None if there is none."""
        distinct = sorted(set(numbers))
        if len(distinct) < 2:
            return None
        return distinct[-2]
  fault: [sorted(set(numbers)), sorted(numbers)]
  tests: second_largest([5, 5, 3]); second_largest([1, 2, 3]); second_largest([])
  held_out: second_largest([4, 4]); second_largest([-1, -2, -1]); second_largest([9, 1, 8, 8])
insertion_sort:
  unseen: true
  source: |
    def insertion_sort(items):
        """A sorted copy of a list."""
        result = list(items)
        for i in range(1, len(result)):
            j = i
            while j > 0 and result[j - 1] > result[j]:
                result[j - 1], result[j] = result[j], result[j - 1]
                j -= 1
        return result
  fault: [j > 0, j > 1]
  tests: insertion_sort([3, 1, 2]); insertion_sort([]); insertion_sort([1, 3, 2])
  held_out: insertion_sort([2, 1]); insertion_sort([5, 4, 3, 2, 1]); insertion_sort([1, 1, 0])
pages:
  unseen: true
  source: |
    def page_count(total, per_page):
        """How many pages hold total items. A page that is only partly full counts."""
        return (total + per_page - 1) // per_page
  fault: [(total + per_page - 1), total]
  tests: page_count(11, 5); page_count(10, 5); page_count(0, 5)
  held_out: page_count(1, 100); page_count(7, 1); page_count(99, 10)
query_string:
  unseen: true
  source: |
    def parse_query(text):
        """A dict of the key=value pairs in text, which are joined by "&". A value may hold "=" itself."""
        pairs = {}
        for part in text.split("&"):
            if part:
                key, _, value = part.partition("=")
                pairs[key] = value
        return pairs
  fault: [part.partition, part.rpartition]
  tests: parse_query("a=b=c"); parse_query("x=1&y=2"); parse_query("")
  held_out: parse_query("k=="); parse_query("a=1&&b="); parse_query("flag")
stairs:
  unseen: true
  source: |
    def ways_up(steps):
        """In how many ways a staircase can be climbed by one or two steps at a time."""
        ways = [1] * (steps + 1)
        for step in range(2, steps + 1):
            ways[step] = ways[step - 1] + ways[step - 2]
        return ways[steps]
  fault: ["ways[step - 1] + ways[step - 2]", "ways[step - 1] + 1"]
  tests: ways_up(4); ways_up(1); ways_up(5)
  held_out: ways_up(0); ways_up(2); ways_up(10)
