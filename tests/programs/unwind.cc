// Throws through probed functions, and cancels threads that are inside them.
#include <atomic>
#include <pthread.h>
#include <stdexcept>

#include "tests/programs/target.h"

static std::atomic<int> destroyed;
static std::atomic<long> spins;

struct Guard {
	~Guard()
	{
		destroyed++;
	}
};

extern "C" PROBED long thrower(long n)
{
	if (n % 2)
		throw std::runtime_error("odd");
	return n;
}

extern "C" PROBED long middle(long n)
{
	Guard guard;

	return thrower(n) + 1;
}

extern "C" PROBED long twice(long n)
{
	return 2 * n;
}

extern "C" PROBED void spin()
{
	for (;;)
		spins += twice(1);
}

static void *victim(void *)
{
	Guard guard;
	// Through a pointer, or the compiler would see that spin cannot throw, and omit clean-up.
	void (*volatile run)() = spin;

	// NOLINTNEXTLINE(cert-pos47-c): the unwinder must be able to start anywhere.
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr);
	run();
	return nullptr;
}

int main()
{
	int caught = 0;

	for (long n = 0; n < 100; n++) {
		try {
			REQUIRE(middle(n) == n + 1);
		} catch (const std::runtime_error &) {
			caught++;
		}
	}
	REQUIRE(caught == 50 && destroyed == 100);

	for (int i = 0; i < 20; i++) {
		pthread_t thread;

		spins = 0;
		REQUIRE(pthread_create(&thread, nullptr, victim, nullptr) == 0);
		while (spins < 1000)
			usleep(100);
		pthread_cancel(thread);
		pthread_join(thread, nullptr);
	}
	REQUIRE(destroyed == 120);
	puts("ok");
}
