/* Stands in for Windows' energy meters and its counters of GPU engines, which Wine lacks.
 *
 * Written from Microsoft's documentation, and never compared with the real ones. The layouts and signatures are those
 * of the headers. Each count rises by a fixed step whenever it is read.
 */
#include <windows.h>

#include <cfgmgr32.h>
#include <initguid.h>
#include <pdh.h>
#include <pdhmsg.h>
#include <winioctl.h>

#include <emi.h>
#include <wchar.h>

#define STAND_IN(name) __declspec(dllexport) __typeof__(name) stand_in_##name

STAND_IN(CM_Get_Device_Interface_List_SizeW);
STAND_IN(CM_Get_Device_Interface_ListW);
STAND_IN(CreateFileW);
STAND_IN(DeviceIoControl);
STAND_IN(PdhOpenQueryW);
STAND_IN(PdhAddEnglishCounterW);
STAND_IN(PdhCollectQueryData);
STAND_IN(PdhGetRawCounterArrayW);

#define STEP_PWH 2500000000ull /* 9 J. The second channel rises by twice that, and so on. */

static const wchar_t paths[] = L"locked\0rapl\0board\0";
static const wchar_t *const rapl_channels[] = {L"RAPL_Package0_PKG", L"RAPL_Package0_DRAM", L"RAPL_Package0_PP0"};
static const wchar_t board_name[] = L"Main board";
static HANDLE rapl, board;
static ULONGLONG rapl_reads, board_reads, collections;

static const struct {
    wchar_t *name;
    LONGLONG step; /* in 100 ns */
} engines[] = {
    {L"pid_8_luid_0x00000000_0x0000A001_phys_0_eng_0_engtype_3D", 10000},
    {L"pid_8_luid_0x00000000_0x0000A001_phys_0_eng_4_engtype_Neural", 20000},
    {L"pid_9_luid_0x00000000_0x0000A001_phys_0_eng_4_engtype_Neural", 30000},
    {L"pid_8_luid_0x00000000_0x0000B002_phys_0_eng_0_engtype_3D", 70000},
    {L"pid_9_luid_0x00000000_0x0000C003_phys_0_eng_0_engtype_Neural", 40000},
};

CONFIGRET WINAPI stand_in_CM_Get_Device_Interface_List_SizeW(PULONG length, LPGUID kind, DEVINSTID_W device, ULONG flags)
{
    if (!IsEqualGUID(kind, &GUID_DEVICE_ENERGY_METER) || device || flags != CM_GET_DEVICE_INTERFACE_LIST_PRESENT)
        return CR_INVALID_DATA;
    *length = ARRAYSIZE(paths);
    return CR_SUCCESS;
}

CONFIGRET WINAPI stand_in_CM_Get_Device_Interface_ListW(LPGUID kind, DEVINSTID_W device, PWCHAR list, ULONG room,
                                                        ULONG flags)
{
    ULONG length;
    if (stand_in_CM_Get_Device_Interface_List_SizeW(&length, kind, device, flags) || room < length)
        return CR_BUFFER_SMALL;
    wmemcpy(list, paths, length);
    return CR_SUCCESS;
}

HANDLE WINAPI stand_in_CreateFileW(LPCWSTR path, DWORD access, DWORD sharing, LPSECURITY_ATTRIBUTES security,
                                   DWORD creation, DWORD flags, HANDLE template)
{
    if (!wcscmp(path, L"locked") || access != GENERIC_READ || creation != OPEN_EXISTING) {
        SetLastError(ERROR_ACCESS_DENIED);
        return INVALID_HANDLE_VALUE;
    }
    HANDLE closable = CreateEventW(NULL, FALSE, FALSE, NULL);
    *(wcscmp(path, L"rapl") ? &board : &rapl) = closable;
    return closable;
}

static ULONG write_metadata(HANDLE device, void *into)
{
    if (device != rapl) {
        EMI_METADATA_V1 *metadata = into;
        *metadata = (EMI_METADATA_V1){EmiMeasurementUnitPicowattHours, L"Maker", L"Model", 7, sizeof board_name};
        memcpy(metadata->MeteredHardwareName, board_name, sizeof board_name);
        return offsetof(EMI_METADATA_V1, MeteredHardwareName) + sizeof board_name;
    }
    EMI_METADATA_V2 *metadata = into;
    *metadata = (EMI_METADATA_V2){L"Microsoft", L"PPM", 7, ARRAYSIZE(rapl_channels)};
    EMI_CHANNEL_V2 *channel = metadata->Channels;
    for (size_t index = 0; index < ARRAYSIZE(rapl_channels); index++) {
        channel->MeasurementUnit = EmiMeasurementUnitPicowattHours;
        channel->ChannelNameSize = (wcslen(rapl_channels[index]) + 1) * sizeof(wchar_t);
        memcpy(channel->ChannelName, rapl_channels[index], channel->ChannelNameSize);
        channel = EMI_CHANNEL_V2_NEXT_CHANNEL(channel);
    }
    return (char *)channel - (char *)into;
}

static ULONG write_measurement(HANDLE device, EMI_CHANNEL_MEASUREMENT_DATA *channels)
{
    ULONG count = device == rapl ? ARRAYSIZE(rapl_channels) : 1;
    ULONGLONG reads = device == rapl ? ++rapl_reads : ++board_reads;
    for (ULONG index = 0; index < count; index++)
        channels[index] = (EMI_CHANNEL_MEASUREMENT_DATA){.AbsoluteEnergy = reads * (index + 1) * STEP_PWH};
    return count * sizeof *channels;
}

BOOL WINAPI stand_in_DeviceIoControl(HANDLE device, DWORD code, LPVOID input, DWORD input_size, LPVOID output,
                                     DWORD room, LPDWORD written, LPOVERLAPPED overlapped)
{
    union {
        EMI_VERSION version;
        EMI_METADATA_SIZE size;
        EMI_CHANNEL_MEASUREMENT_DATA channels[64];
    } answer;
    *written = 0;
    if (code == IOCTL_EMI_GET_VERSION) {
        answer.version.EmiVersion = device == rapl ? EMI_VERSION_V2 : EMI_VERSION_V1;
        *written = sizeof answer.version;
    } else if (code == IOCTL_EMI_GET_METADATA_SIZE) {
        answer.size.MetadataSize = write_metadata(device, &answer);
        *written = sizeof answer.size;
    } else if (code == IOCTL_EMI_GET_METADATA) {
        *written = write_metadata(device, &answer);
    } else if (code == IOCTL_EMI_GET_MEASUREMENT) {
        *written = write_measurement(device, answer.channels);
    }
    if (!*written || room < *written) {
        SetLastError(ERROR_INVALID_PARAMETER);
        return FALSE;
    }
    memcpy(output, &answer, *written);
    return TRUE;
}

PDH_STATUS WINAPI stand_in_PdhOpenQueryW(LPCWSTR log, DWORD_PTR data, PDH_HQUERY *query)
{
    *query = &collections;
    return ERROR_SUCCESS;
}

PDH_STATUS WINAPI stand_in_PdhAddEnglishCounterW(PDH_HQUERY query, LPCWSTR path, DWORD_PTR data, PDH_HCOUNTER *counter)
{
    *counter = (PDH_HCOUNTER)engines;
    return wcscmp(path, L"\\GPU Engine(*)\\Running Time") ? PDH_CSTATUS_NO_OBJECT : ERROR_SUCCESS;
}

PDH_STATUS WINAPI stand_in_PdhCollectQueryData(PDH_HQUERY query)
{
    collections++;
    return query == &collections ? ERROR_SUCCESS : PDH_INVALID_HANDLE;
}

PDH_STATUS WINAPI stand_in_PdhGetRawCounterArrayW(PDH_HCOUNTER counter, LPDWORD size, LPDWORD count,
                                                  PPDH_RAW_COUNTER_ITEM_W items)
{
    if (counter != engines)
        return PDH_INVALID_HANDLE;
    DWORD room = *size;
    *count = ARRAYSIZE(engines);
    *size = *count * sizeof *items;
    if (room < *size)
        return PDH_MORE_DATA;
    for (DWORD index = 0; index < *count; index++) {
        PDH_RAW_COUNTER value = {.CStatus = PDH_CSTATUS_VALID_DATA, .FirstValue = collections * engines[index].step};
        items[index] = (PDH_RAW_COUNTER_ITEM_W){engines[index].name, value};
    }
    return ERROR_SUCCESS;
}
